"""A real Prometheus scrapes the lab's Kueue under a known load: the usage report, its dashboard and the alerts."""

import json
import math
import re
import time
from base64 import b64decode
from functools import partial
from urllib.parse import urlsplit

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import has_condition
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.telemetry.alerts import alert_rules
from ansible_collections.gatehouse.kueue.plugins.module_utils._prometheus.rules.period import timestamp

from tests.support.dashboard import SHIPPED
from tests.support.isolation import stage
from tests.support.kubectl import CONTROLLER, eventually
from tests.support.manifests import kueue_object, local_queue, namespace, operator_crd
from tests.support.observing import Observer, asking
from tests.support.prometheus import Prometheus, prometheus_process
from tests.support.roles import kubeconfig_for
from tests.support.teams import GPU

QUEUE, TEAM, HOME, METRICS = "1e5", "team", "kueue-system", "gatehouse-kueue-metrics"
ACCOUNT = "openshift-user-workload-monitoring/prometheus-user-workload"
QUOTA, CPUS_FOR_A_GPU = 10, 2.5
IN_USE = f'sum(kueue_cluster_queue_resource_usage{{cluster_queue="{QUEUE}",resource="{GPU}",replica_role="leader"}})'


@pytest.fixture(scope="module")
def lab(installed):
    resources = [{"name": GPU, "nominalQuota": QUOTA}, {"name": "cpu", "nominalQuota": 100}]
    spec = {"namespaceSelector": {}, "preemption": {"withinClusterQueue": "LowerPriority"}}
    spec["resourceGroups"] = [{"coveredResources": [GPU, "cpu"], "flavors": [{"name": "any", "resources": resources}]}]
    queue = kueue_object("ClusterQueue", QUEUE, spec=spec)
    installed.kubectl.create(kueue_object("ResourceFlavor", "any"), queue, namespace(TEAM))
    installed.kubectl.create(local_queue("main", TEAM, QUEUE))
    return installed


@pytest.fixture(scope="module")
def telemetry(lab):
    """Applies telemetry for OpenShift's Prometheus, with the owner's role."""
    in_namespace, name = ACCOUNT.split("/")
    lab.kubectl.create(operator_crd("ServiceMonitor"), operator_crd("PrometheusRule"), namespace(in_namespace))
    lab.kubectl("create", "serviceaccount", name, "--namespace", in_namespace)
    lab.kubectl.wait_for_crds()
    owner = kubeconfig_for(lab, "owner")
    return partial(lab.ansible.succeeds, "telemetry", deployment="staging", prometheus=ACCOUNT, kubeconfig=owner)


def token_of(lab, endpoint):
    reference = endpoint["authorization"]["credentials"]
    return eventually(lambda: lab.kubectl.get("secret", reference["name"], HOME).get("data", {}).get(reference["key"]))


def endpoint_of(lab):
    (endpoint,) = lab.kubectl.get("servicemonitor", METRICS, HOME)["spec"]["endpoints"]
    return endpoint


@pytest.fixture(scope="module")
def prometheus(lab, telemetry, tmp_path_factory):
    """It scrapes as the Prometheus Operator would make it, from the ServiceMonitor."""
    telemetry()
    endpoint, folder = endpoint_of(lab), tmp_path_factory.mktemp("prometheus")
    scraping = {
        "scheme": endpoint["scheme"],
        "tls_config": {"insecure_skip_verify": endpoint["tlsConfig"]["insecureSkipVerify"]},
        "authorization": endpoint["authorization"] | {"credentials": b64decode(token_of(lab, endpoint)).decode()},
        "relabel_configs": [{"target_label": "namespace", "replacement": HOME}],
    }
    with prometheus_process(folder, **scraping) as port:
        prometheus = Prometheus(folder, port)
        scrape_replicas(lab, prometheus, 1)
        yield prometheus


def scrape_replicas(lab, prometheus, count, gone=None):
    def once_ready():
        pods = [pod for pod in lab.kubectl.items("pods", HOME) if has_condition(pod, "Ready")]
        uids = [pod["metadata"]["uid"] for pod in pods if pod["metadata"]["name"] != gone]
        return len(uids) == count and uids

    prometheus.scrape(*(urlsplit(lab.lab.metrics_url(uid)).netloc for uid in eventually(once_ready, 300)))


def submit(lab, name, gpus, priority):
    """A Workload without a job, so that it holds quota from its admission until the test ends it."""
    pod_set = {"name": "main", "count": 1, "template": {"spec": asking(cpu=str(gpus * CPUS_FOR_A_GPU), **{GPU: gpus})}}
    spec = {"queueName": "main", "priority": priority, "podSets": [pod_set]}
    lab.kubectl.create(kueue_object("Workload", name, TEAM, spec=spec))


def end_when_evicted(lab, name):
    """Returns the time of its end."""
    eventually(lambda: "Evicted" in json.dumps(lab.kubectl.get("workload", name, TEAM)["status"]["conditions"]))
    ended = time.time()
    lab.kubectl("delete", "workload", name, "--namespace", TEAM)
    return ended


def seen_at(prometheus, gpus):
    eventually(lambda: prometheus.values(IN_USE) == [gpus])
    return time.time()


def next_second():
    second = math.ceil(time.time())
    eventually(lambda: time.time() > second)
    return second


def usage(lab, prometheus, start, end):
    period = {"start": timestamp(start * 1000), "end": timestamp(end * 1000)}
    report = lab.ansible.succeeds("usage_info", prometheus_url=prometheus.url, env={"no_proxy": "*"}, **period)[
        "report"
    ]
    return next(queue for queue in report["queues"] if queue["name"] == QUEUE) | {"seconds": end - start}


def test_an_earlier_releases_objects_are_no_fault_and_become_fit_for_openshift(lab, telemetry):
    def findings():
        found = Observer(lab).doctor(telemetry_prometheus=ACCOUNT, admission_enabled=False)
        return {code: each["fault"] for code, each in found.items() if code == "telemetry"}

    telemetry()
    released = {"port": "https", "scheme": "https", "tlsConfig": {"insecureSkipVerify": True}}
    released["bearerTokenFile"] = "/var/run/secrets/kubernetes.io/serviceaccount/token"
    lab.kubectl.patch("servicemonitor", METRICS, {"spec": {"endpoints": [released]}}, HOME)
    lab.kubectl.patch("prometheusrule", METRICS, {"spec": {"groups": []}}, HOME)
    lab.kubectl.patch(
        "clusterrolebinding", METRICS, {"subjects": lab.kubectl.get("clusterrolebinding", METRICS)["subjects"][:1]}
    )
    lab.kubectl("delete", "secret,serviceaccount", METRICS, "--namespace", HOME, "--ignore-not-found")
    assert findings() == {"telemetry": False}

    assert telemetry()["changed"]
    token = token_of(lab, endpoint_of(lab))
    assert "File" not in json.dumps(endpoint_of(lab))
    assert (findings(), telemetry()["changed"]) == ({}, False)

    lab.kubectl("delete", "secret", METRICS, "--namespace", HOME)
    assert findings() == {"telemetry": True}
    telemetry()
    renewed = token_of(lab, endpoint_of(lab))
    removal = telemetry(prometheus="", remove=True, diff=True)
    assert renewed != token
    assert renewed[:40] not in json.dumps(removal)
    assert [kind for kind in ("secret", "serviceaccount") if lab.kubectl.get(kind, METRICS, HOME)] == []


def test_prometheus_scrapes_with_its_own_token_unless_it_refuses_to(lab, telemetry):
    kubectl, account = lab.kubectl, "monitoring/prometheus"
    apply = partial(telemetry, prometheus=account, kubeconfig=str(lab.lab.kubeconfig))

    def finding():
        return Observer(lab).doctor(telemetry_prometheus=account, admission_enabled=False).get("telemetry")

    def deny_files(*, deny):
        kubectl.patch("prometheus", "main", {"spec": {"arbitraryFSAccessThroughSMs": {"deny": deny}}}, "monitoring")

    kubectl.create(operator_crd("Prometheus"), namespace("monitoring"))
    kubectl("create", "serviceaccount", "prometheus", "--namespace", "monitoring")
    kubectl.wait_for_crds()
    server = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "Prometheus",
        "spec": {"serviceAccountName": "prometheus"},
    }
    kubectl.create(server | {"metadata": {"name": "main", "namespace": "monitoring"}})
    deny_files(deny=True)
    apply()
    assert token_of(lab, endpoint_of(lab))
    assert finding() is None

    # This is what every Prometheus got from the last release.
    deny_files(deny=False)
    assert (finding()["fault"], "never expires" in finding()["what"]) == (False, True)
    changes = apply()["changes"]
    assert changes.index(f"update ServiceMonitor {HOME}/{METRICS}") < changes.index(
        f"delete ServiceAccount {HOME}/{METRICS}"
    )
    assert ("authorization" in endpoint_of(lab), "bearerTokenFile" in endpoint_of(lab)) == (False, True)
    assert [kind for kind in ("secret", "serviceaccount") if kubectl.get(kind, METRICS, HOME)] == []
    assert (finding(), apply()["changed"]) == (None, False)

    deny_files(deny=True)
    assert finding()["fault"]
    apply(prometheus="", remove=True)


@stage
def load(lab, prometheus):
    """8 GPUs throughout; then 2 more; then 1 in their place. Returns the period's start, and each change.

    A change is its GPUs, the time at which it was asked for, and the time by which Prometheus had it.
    """
    submit(lab, "throughout", 8, priority=9)
    seen_at(prometheus, 8)
    eventually(lambda: prometheus.values("kueue_admission_wait_time_seconds_count"))
    start = next_second()
    asked = time.time()
    submit(lab, "low", 2, priority=1)
    changes = [(2, asked, seen_at(prometheus, 10))]
    submit(lab, "high", 1, priority=5)
    changes.append((-1, end_when_evicted(lab, "low"), seen_at(prometheus, 9)))
    return start, changes


def test_the_report_is_within_two_percent_of_a_known_load(lab, prometheus, load):
    start, changes = load

    def gpu_seconds(end):
        return 8 * (end - start) + sum(gpus * (end - asked) for gpus, asked, _ in changes)

    def doubt():
        """A busy machine delays changes and fails scrapes. The load runs until that cannot explain an error."""
        (failed,) = prometheus.values(f"sum(sum_over_time((1 - up)[{math.ceil(time.time()) - start}s:1s]))")
        return failed + sum(abs(gpus) * (seen - asked + 0.2) for gpus, asked, seen in changes)

    eventually(lambda: doubt() < 0.02 * gpu_seconds(time.time()), 600)
    end = next_second()
    queue = usage(lab, prometheus, start, end)

    hours = gpu_seconds(end) / 3600 * queue["coverage"]
    print(f"{end - start} s, coverage {queue['coverage']}: GPU-hours are off by {queue['gpu_hours'] / hours - 1:.2%}")
    assert queue["coverage"] > 0.5
    assert (queue["gpu_hours"], queue["cpu_hours"]) == pytest.approx((hours, hours * CPUS_FOR_A_GPU), rel=0.02)
    assert queue["gpu_quota_used"] == pytest.approx(gpu_seconds(end) / (end - start) / QUOTA, rel=0.02)
    assert (queue["admitted"], queue["preempted"], queue["evicted"]) == (2, 1, 1)
    # Kueue counts a wait from a time that is cut to the second.
    assert 0 < queue["mean_wait_seconds"] <= min(queue["p90_wait_at_most_seconds"], changes[-1][2] - start + 1)


def test_costs_by_flavor_are_within_two_percent_of_a_known_load(lab, prometheus):
    """Vision holds 3 H100s, of which it borrows 1, and 4 L4s. Speech holds 6 L4s, and then 7."""
    quotas = {"vision": {"h100": 2, "l4": 4}, "speech": {"h100": 1, "l4": 8}}
    lab.kubectl.create(*(kueue_object("ResourceFlavor", f"hawk-{name}") for name in quotas["vision"]))
    for team, gpus in quotas.items():
        flavors = [{"name": f"hawk-{name}", "resources": [{"name": GPU, "nominalQuota": gpus[name]}]} for name in gpus]
        groups = [{"coveredResources": [GPU], "flavors": flavors}]
        spec = {"namespaceSelector": {}, "cohortName": "lab", "resourceGroups": groups}
        lab.kubectl.create(kueue_object("ClusterQueue", team, spec=spec), namespace(team))
        lab.kubectl.create(local_queue("main", team, team))

    def admit(team, name, gpus, held):
        """Returns the time at which it was asked for, and the time by which Prometheus had it."""
        asked, pod_set = time.time(), {"name": "main", "count": 1, "template": {"spec": asking(**{GPU: gpus})}}
        lab.kubectl.create(kueue_object("Workload", name, team, spec={"queueName": "main", "podSets": [pod_set]}))
        series = (
            f'local_queue_resource_usage{{exported_namespace="{team}"',
            f'cluster_queue_resource_usage{{cluster_queue="{team}"',
        )
        eventually(lambda: all(prometheus.values(f"sum(kueue_{each}}})") == [held] for each in series), 300)
        return asked, time.time()

    admit("vision", "large", 3, held=3)
    admit("vision", "small", 4, held=7)
    admit("speech", "first", 6, held=6)
    start = next_second()
    asked, seen = admit("speech", "second", 1, held=7)
    # A queue and its LocalQueues may show a change in different scrapes, which weighs in a period of seconds.
    steady = next_second()

    def doubt():
        (failed,) = prometheus.values(f"sum(sum_over_time((1 - up)[{math.ceil(time.time()) - start}s:1s]))")
        return failed + seen - asked + 0.2

    eventually(lambda: doubt() < 0.02 * 6 * (time.time() - steady), 600)
    end = next_second()
    prices = {"h100": {GPU: 7200}, "hawk-l4": {GPU: 3600}}

    def cost_per_second(*by, part="cost", since=start):
        period = {"start": timestamp(since * 1000), "end": timestamp(end * 1000)}
        result = lab.ansible.succeeds("usage_info", prometheus_url=prometheus.url, by=by, prices=prices, **period)
        rows, seconds = result["report"]["rows"], (end - since) * result["report"]["coverage"]
        return {" ".join(map(row.get, by)): row[part] / seconds for row in rows if row[part]}

    speech = 6 + (end - asked) / (end - start)
    by_flavor = cost_per_second("flavor")
    print(f"{end - start} s: the L4s' cost is off by {by_flavor['hawk-l4'] / (4 + speech) - 1:.2%}")
    assert by_flavor == pytest.approx({"hawk-h100": 6, "hawk-l4": 4 + speech}, rel=0.02)
    assert cost_per_second("queue", "flavor", part="borrowed_cost") == pytest.approx({"vision hawk-h100": 2}, rel=0.02)
    both = {"vision vision": 10, "speech speech": 7}
    assert cost_per_second("queue", "namespace", since=steady) == pytest.approx(both, rel=0.02)
    for team in quotas:
        lab.kubectl("delete", "workloads,localqueues", "--all", "--namespace", team)


@pytest.mark.usefixtures("load")
def test_every_query_of_the_dashboard_returns_data(lab, prometheus):
    board = json.loads(SHIPPED.read_text())
    values = {"$queue": ".+", "$controller": ".+", "$__range": "1h", "$__interval": "1h"}

    def has_data(panel):
        query = re.sub(r"\$\w+", lambda found: values[found[0]], panel["targets"][0]["expr"])
        # It reads once a minute, and Prometheus carries the latest scrape forward to the next reading.
        return any(value > 0 for value in prometheus.values(query, time=time.time() + 61))

    submit(lab, "waiting", QUOTA, priority=0)
    for panel in board["panels"]:
        assert eventually(partial(has_data, panel))
    lab.kubectl("delete", "workload", "waiting", "--namespace", TEAM)
    metric, label = re.findall(r"\w+", board["templating"]["list"][-1]["query"])[1:]
    assert QUEUE in prometheus.ask(f"label/{label}/values", **{"match[]": metric})


@pytest.mark.usefixtures("load")
def test_the_alerts_find_their_metrics_and_see_the_first_eviction(lab, prometheus):
    (group,) = lab.kubectl.get("prometheusrule", METRICS, HOME)["spec"]["groups"]
    assert {rule["health"] for rule in prometheus.evaluate(group["rules"])} == {"ok"}

    rules = alert_rules([QUEUE], 3600)
    selectors = {found for rule in rules for found in re.findall(r"(?:kueue|process)_\w+\{.*?\}", rule["expr"])}
    assert [each for each in selectors if not prometheus.values(each)] == []
    assert prometheus.values(f'kueue_local_queue_admitted_active_workloads{{exported_namespace="{TEAM}",name="main"}}')

    def holding():
        found = {rule["alert"]: prometheus.values(rule["expr"], time=time.time() + 61) for rule in rules}
        return {alert: values for alert, values in found.items() if values}

    assert eventually(lambda: holding() == {"KueueEvictions": [1]})


@pytest.mark.spoils_cluster
def test_a_second_replica_and_a_new_leader_change_no_count(lab, prometheus, load):
    start, _ = load
    (leader,) = lab.kubectl.names("pods", HOME)
    lab.kubectl("scale", *CONTROLLER, "--replicas=2")
    scrape_replicas(lab, prometheus, 2)
    eventually(lambda: prometheus.values('kueue_cluster_queue_status{replica_role="follower"}'))
    lab.kubectl("delete", "pod", leader, "--namespace", HOME)
    scrape_replicas(lab, prometheus, 2, gone=leader)
    submit(lab, "highest", 2, priority=7)
    end_when_evicted(lab, "high")
    seen_at(prometheus, 10)

    def once_all_is_scraped():
        queue = usage(lab, prometheus, start, next_second())
        return queue["admitted"] >= 3 and queue["preempted"] >= 2 and queue

    queue = eventually(once_all_is_scraped)
    assert (queue["admitted"], queue["preempted"]) == (3, 2)
    assert 8 <= queue["gpu_hours"] * 3600 / queue["coverage"] / queue["seconds"] <= 10
