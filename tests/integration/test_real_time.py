"""Rules over time on the real node, where the CronJob's own Pods carry them out and no playbook runs."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from lab.node.namespaces import why_no_real_node
from lab.setup import images
from tests.support import manifests
from tests.support.ansible import CHECKOUT
from tests.support.cluster import lab_cluster
from tests.support.kubectl import eventually
from tests.support.roles import RBAC
from tests.support.submission import has_condition
from tests.support.timekeeping import RECORDS, told

pytestmark = pytest.mark.skipif(bool(obstacle := why_no_real_node()), reason=f"no real node: {obstacle}")

TEAMS = ("borrower", "brief", "spender")
SMALL = {"cpu": "100m", "memory": "1Gi"}
HOUR, WEEK = timedelta(hours=1), timedelta(weeks=1)
A_FEW_PASSES = 300


def stamp(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def variables(now):
    allowance = {"hours": {"cpu": 10}, "period": "week", "then": "hold"}
    loan = {"name": "loan", "from": stamp(now + HOUR), "until": stamp(now + 2 * HOUR)}
    return {
        "kueue_queues": {
            "borrower": SMALL,
            "brief": SMALL | {"max_run_time": "5s"},
            "spender": SMALL | {"allowance": allowance},
        },
        "kueue_quota_windows": [loan | {"queues": {"borrower": {"cpu": "200m"}}}],
        "kueue_namespaces": [{"name": name, "role": name} for name in TEAMS],
        "kueue_status_publish": True,
        "kueue_timekeeper_image": images.RUNNER,
    }


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    inventory = yaml.safe_load((CHECKOUT / "inventories" / "real-node" / "hosts.yml").read_text())
    with lab_cluster(tmp_path_factory.mktemp("real"), real_node=True) as cluster:
        inventory["all"]["hosts"]["staging"] |= variables(datetime.now(UTC))
        cluster.ansible.playbook("rollout", inventory=inventory, kueue_rollout_stage="install").succeeded()
        cluster.ansible.playbook("enroll", inventory=inventory).succeeded()
        yield cluster


def edit_record(cluster, name, change):
    record = json.loads(cluster.kubectl.get("configmap", name, RECORDS)["data"]["record.json"])
    change(record)
    cluster.kubectl.patch("configmap", name, {"data": {"record.json": json.dumps(record)}}, RECORDS)


def let_an_hour_pass(cluster):
    """The cluster's clock cannot be moved on, so the recorded window is moved back."""

    def earlier(record):
        once = record["windows"][0]["once"]
        once |= {key: stamp(datetime.fromisoformat(at) - HOUR) for key, at in once.items()}

    edit_record(cluster, "time-rules", earlier)


def spend_the_allowance(cluster, moment):
    """Store what would have been counted by that moment. The node has no Prometheus, so that count stands."""
    monday = (moment - timedelta(days=moment.weekday())).replace(hour=0, minute=0, second=0)
    count = {"start": stamp(monday), "end": stamp(moment + timedelta(seconds=1)), "hours": {"cpu": 11.0}}
    edit_record(cluster, "allowances", lambda record: record["queues"].update({"hawk-spender": count}))


def submit(cluster, name, team, cpu):
    job = manifests.job(name, team, cpu)
    job["spec"]["template"]["spec"] |= {"terminationGracePeriodSeconds": 0}
    job["spec"]["template"]["spec"]["containers"][0]["image"] = images.SHELL
    cluster.kubectl.create(job)


def test_a_loan_a_limit_and_an_allowance_with_no_playbook_running(node):
    kubectl = node.kubectl

    def spec(team):
        return kubectl.get("clusterqueue", f"hawk-{team}")["spec"]

    def cpu_of_the_borrower():
        resources = spec("borrower")["resourceGroups"][0]["flavors"][0]["resources"]
        return next(each["nominalQuota"] for each in resources if each["name"] == "cpu")

    def is_held():
        return spec("spender").get("stopPolicy") == "Hold"

    def in_a_pass(probe):
        try:
            return eventually(probe, A_FEW_PASSES)
        except AssertionError as error:
            logs = kubectl.attempt("logs", "--selector=job-name", "--tail=50", "--namespace", RECORDS)
            raise AssertionError(logs.stdout + logs.stderr) from error

    kubectl.apply(RBAC)
    researcher = node.kubeconfig_of("researcher")
    kubectl.create(manifests.binding("researcher", "gatehouse-kueue-researcher", "researcher", "borrower"))
    submit(node, "endless", "brief", "50m")
    submit(node, "paper", "borrower", "200m")
    eventually(lambda: kubectl.items("workloads", "borrower"))
    submit(node, "sequel", "borrower", "200m")
    eventually(lambda: len(kubectl.items("workloads", "borrower")) == 2)
    assert (cpu_of_the_borrower(), kubectl.running_jobs("borrower")) == ("100m", set())

    let_an_hour_pass(node)
    # A pass that is under way can write its own count over this one, so it is stored until it has been acted on.
    in_a_pass(lambda: is_held() or spend_the_allowance(node, datetime.now(UTC)))
    (running,) = in_a_pass(lambda: kubectl.running_jobs("borrower"))
    (waiting,) = {"paper", "sequel"} - {running}
    eventually(lambda: not has_condition(kubectl.get("clusterqueue", "hawk-spender"), "Active"))
    submit(node, "patient", "spender", "50m")
    describe = ("--kubeconfig", researcher, "describe", "job", waiting, "--namespace", "borrower")
    in_a_pass(lambda: "It waits for quota in hawk-borrower. Position" in kubectl(*describe))
    assert kubectl.get("job", "patient", "spender")["spec"]["suspend"]

    let_an_hour_pass(node)
    in_a_pass(lambda: not is_held() or spend_the_allowance(node, datetime.now(UTC) - WEEK))
    in_a_pass(lambda: cpu_of_the_borrower() == "100m")
    in_a_pass(lambda: kubectl.running_jobs("spender"))
    assert kubectl.running_jobs("borrower") == {running}

    in_a_pass(lambda: "MaxRunTimeExceeded" in told(node, "brief").get("endless", ()))
    eventually(lambda: kubectl.get("job", "endless", "brief")["spec"]["suspend"] and not kubectl.items("pods", "brief"))
    assert kubectl.get("lease", "timekeeper", RECORDS)["spec"]["holderIdentity"].startswith("gatehouse-timekeeper-")
