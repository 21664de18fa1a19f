"""The alerts in a real Prometheus: each fires when it should, and no other does.

Each state of a queue is scraped from a real Kueue. What takes hours to unfold, such as restarts, is made up.
"""

import re
from itertools import groupby
from typing import NamedTuple

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import seconds_since
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.telemetry.alerts import alert_rules

from tests.support import teams
from tests.support.incidents import finish, wait_until_running
from tests.support.kubectl import eventually
from tests.support.manifests import QUEUE, binding, job, local_queue, namespace
from tests.support.prometheus import Controller, History, counter, scrape_of
from tests.support.teams import activate_check, quotas, written

MINUTES, THRESHOLD = 150, 3600
EVERY_MINUTE = range(MINUTES + 1)


def queue(history, name, *spans, waiting=0, reserved=2, reserving=1, admitted=1, active=1, **more):
    """A queue with 4 CPUs, under a controller of its own. As in Kueue, a count of holders starts with the first."""
    controller = Controller(history, *spans, **{"instance": name} | more).has_queue(name, active)
    controller.reports("pending_workloads", waiting, name, status="inadmissible")
    controller.reports("reserving_active_workloads", reserving or None, name)
    controller.reports("admitted_active_workloads", admitted or None, name)
    controller.reports("cluster_queue_resource_reservation", reserved, name, resource="cpu", flavor="default")
    return controller.reports("cluster_queue_nominal_quota", 4, name, resource="cpu", flavor="default")


def admits(controller, name, minutes, waited):
    for bound in ("2560", "5120", "+Inf"):
        counts = dict.fromkeys(minutes, int(waited <= float(bound)))
        controller.reports("admission_wait_time_seconds_bucket", counter(counts), name, le=bound)
    controller.reports("quota_reserved_wait_time_seconds_sum", counter(dict.fromkeys(minutes, waited)), name)


def pods(history, name, admitted, *phases):
    """A namespace, as Kueue and kube-state-metrics report it through ServiceMonitors."""
    queue(history, name)
    labels = {"namespace": "kueue-system", "exported_namespace": name, "name": "main", "replica_role": "leader"}
    history.add("kueue_local_queue_admitted_active_workloads", admitted, **labels)
    for number, phase in enumerate(phases):
        for each in ("Pending", "Running"):
            history.add("kube_pod_status_phase", int(each == phase), namespace=name, pod=str(number), phase=each)


def between(first, last):
    return lambda minute: int(first <= minute < last)


def restart(history, name, evictions):
    queue(history, name, (0, 100)).evicts({0: 7}, name)
    queue(history, name, (100.5, MINUTES), started=100.2).evicts(evictions, name)


def fill_one_flavor(history, name):
    controller = queue(history, name, waiting=10)
    admits(controller, name, EVERY_MINUTE, 600)
    for metric in ("cluster_queue_resource_reservation", "cluster_queue_nominal_quota"):
        controller.reports(metric, 1, name, resource="cpu", flavor="spot")


def starve_across_a_restart(history, name):
    queue(history, name, (0, 50), waiting=between(10, 90))
    queue(history, name, (52, MINUTES), waiting=between(10, 90), started=51)


def with_follower(history, name):
    queue(history, name)
    queue(history, name, waiting=3, reserved=4, reserving=2, instance="second", replica_role="follower")


# Each story, and the one alert that fires in it.
STORIES = {
    "idle": (lambda h, q: queue(h, q, reserved=0, reserving=0, admitted=0), None),
    "follower": (with_follower, None),
    "down": (lambda h, q: queue(h, q, (0, 100)), "KueueControllerDown"),
    "held": (lambda h, q: queue(h, q, active=0, waiting=1), "KueueQueueInactive"),
    "stalled": (
        lambda h, q: queue(h, q, waiting=between(10, 40), reserved=0, reserving=0, admitted=0),
        "KueueQueueStalled",
    ),
    "full": (lambda h, q: admits(queue(h, q, waiting=10, reserved=4), q, EVERY_MINUTE, 600), "KueueQuotaExhausted"),
    "one-flavor-full": (fill_one_flavor, "KueueQuotaExhausted"),
    "one-long-wait": (lambda h, q: admits(queue(h, q), q, [100], 5000), "KueueLongWaits"),
    "starved": (lambda h, q: queue(h, q, waiting=1), "KueueWorkStarving"),
    "overtaken": (lambda h, q: admits(queue(h, q, waiting=1), q, EVERY_MINUTE, 2), "KueueWorkStarving"),
    "starved-across-a-restart": (starve_across_a_restart, "KueueWorkStarving"),
    "moving-backlog": (lambda h, q: admits(queue(h, q, waiting=10), q, EVERY_MINUTE, 600), None),
    "under-the-threshold": (lambda h, q: queue(h, q, waiting=between(0, 55)), None),
    "two-shorter-waits": (lambda h, q: queue(h, q, waiting=lambda minute: int(minute % 50 > 2)), None),
    "first-burst": (lambda h, q: queue(h, q).evicts({139: 40}, q), "KueueEvictions"),
    "later-burst": (lambda h, q: queue(h, q).evicts({0: 7, 100: 40}, q), "KueueEvictions"),
    "burst-at-a-restart": (lambda h, q: restart(h, q, {100.5: 7}), "KueueEvictions"),
    "quiet-restart": (lambda h, q: restart(h, q, {}), None),
    "old-evictions": (lambda h, q: queue(h, q).evicts({0: 7}, q), None),
    "old-evictions-and-a-failed-scrape": (lambda h, q: queue(h, q, (0, 99), (102, MINUTES)).evicts({0: 7}, q), None),
    "stuck-check": (lambda h, q: queue(h, q, reserving=2), "KueueReservedNotAdmitted"),
    "slow-check": (lambda h, q: queue(h, q, admitted=lambda minute: 1 if minute > 20 else None), None),
    "stuck-pod": (lambda h, q: pods(h, q, 2, "Running", "Pending"), "KueueAdmittedNotRunning"),
    "slow-pod": (lambda h, q: pods(h, q, between(10, 30), "Pending"), None),
    "gated-pod": (lambda h, q: pods(h, q, 1, "Running", "Pending"), None),
    "no-pod-metrics": (lambda h, q: pods(h, q, 1), None),
}


@pytest.fixture(scope="module")
def history():
    history = History(MINUTES, ahead=9)
    for name, (tell, _) in STORIES.items():
        tell(history, name)
    return history


@pytest.fixture(scope="module")
def prometheus(history, tmp_path_factory):
    with history.in_prometheus(tmp_path_factory.mktemp("prometheus")) as server:
        yield server


def test_prometheus_fires_what_holds_now_and_words_it(prometheus):
    rules = prometheus.evaluate([rule | {"for": "0s"} for rule in alert_rules(STORIES, THRESHOLD)])
    assert {rule["name"]: rule["health"] for rule in rules} == {alert: "ok" for _, alert in STORIES.values() if alert}
    firing = {each["annotations"]["summary"] for rule in rules for each in rule["alerts"] if each["state"] == "firing"}
    assert firing == {
        "held is held or broken, and admits nothing.",
        "Work waits in full, whose cpu in default has been used up for an hour.",
        "Work waits in one-flavor-full, whose cpu in spot has been used up for an hour.",
        "Work has waited in starved for over 3600 seconds, and is not getting its turn.",
        "Work has waited in overtaken for over 3600 seconds, and is not getting its turn.",
        "Work was evicted from first-burst: Preempted, 40 in 15 minutes.",
        "Quota of stuck-check is held by work that waits for an admission check.",
        "Quota is held by admitted work in the namespace stuck-pod whose Pods do not start.",
    }


def fired(prometheus, history, queue, threshold):
    """Prometheus evaluates no rule in the past, so this applies each rule's `for` to its expression's history."""

    def fires(rule):
        number, unit = re.fullmatch(r"(\d+)([mh])", rule["for"]).groups()
        span = {"start": history.at(0), "end": history.at(MINUTES), "step": 60}
        for series in prometheus.ask("query_range", query=rule["expr"], **span)["result"]:
            assert {*re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])} <= series["metric"].keys()
            runs = groupby(moment - 60 * place for place, (moment, _) in enumerate(series["values"]))
            lasts = max(len([*run]) for _, run in runs) > int(number) * (60 if unit == "h" else 1)
            if lasts and series["metric"].get("work_namespace", queue) == queue:
                return True
        return False

    return [rule["alert"].removeprefix("Kueue") for rule in alert_rules([queue], threshold) if fires(rule)]


@pytest.mark.parametrize("story", STORIES)
def test_an_alert_fires_in_its_own_stories_only(history, prometheus, story):
    expected = STORIES[story][1]
    assert fired(prometheus, history, story, THRESHOLD) == ([expected.removeprefix("Kueue")] if expected else [])


class Scene(NamedTuple):
    """A queue of 4 CPUs on the lab, with a namespace of its name."""

    cpus_of_jobs: tuple
    counts: tuple
    """How many Workloads wait, and how many hold quota, once the scene is set."""
    alerts: list
    spec: dict | None = None


CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "never"}]}}
HELD = {"stopPolicy": "Hold"}
SCENES = {
    "unused": Scene((), (0, 0), []),
    "busy": Scene((2,), (0, 1), []),
    "emptied": Scene((2,), (0, 0), []),
    "never-reserved": Scene((5,), (1, 0), ["QueueStalled", "WorkStarving"]),
    "stalled-later": Scene((2, 5), (1, 0), ["QueueStalled", "WorkStarving"]),
    "full": Scene((4, 4), (1, 1), ["QuotaExhausted", "WorkStarving"]),
    "held": Scene((1,), (1, 0), ["QueueInactive"], HELD),
    "never-admitted": Scene((1,), (0, 1), ["ReservedNotAdmitted"], CHECKED),
    "checked-later": Scene((1,), (0, 1), ["ReservedNotAdmitted"]),
    "evicting": Scene((1,), (0, 1), ["Evictions"]),
    "opened-late": Scene((1,), (1, 0), ["QueueInactive", "LongWaits"], HELD),
    "podless": Scene((1,), (0, 1), ["AdmittedNotRunning"]),
}
SHORT_THRESHOLD = 2


def wait_for_holders(lab, name, counts):
    def counted():
        status = lab.kubectl.get("clusterqueue", name).get("status", {})
        return status.get("pendingWorkloads"), status.get("reservingWorkloads")

    eventually(lambda: counted() == counts)


def set_the_scenes(lab):
    kubectl = lab.kubectl
    kubectl.create(written("ResourceFlavor", "any"), written("AdmissionCheck", "never", controllerName="example.org/x"))
    activate_check(lab, "never")
    for name, scene in SCENES.items():
        enrolled = namespace(name, {"hawk-admission-managed": "true"})
        its_queue = teams.queue(name, quotas("any", cpu=4, memory="8Gi"), **scene.spec or {})
        kubectl.create(its_queue, enrolled, local_queue("main", name, name))
        kubectl.create(*(job(f"job-{at}", name, cpu, {QUEUE: "main"}) for at, cpu in enumerate(scene.cpus_of_jobs)))
    for name in ("emptied", "stalled-later"):
        finish(lab, "job-0", name)
        eventually(lambda name=name: "Finished" in str(kubectl.items("workloads", name)))
    for name, scene in SCENES.items():
        wait_for_holders(lab, name, scene.counts)
    wait_until_running(lab, "job-0", "checked-later")
    kubectl.patch("clusterqueue", "checked-later", {"spec": CHECKED})
    eventually(lambda: "never" in str(kubectl.items("workloads", "checked-later")[0]["status"]))


def change_the_scenes(lab):
    lab.kubectl.create(job("checked", "checked-later", "1", {QUEUE: "main"}))
    (evicted,) = lab.kubectl.names("workloads", "evicting")
    lab.kubectl.patch("workload", evicted, {"spec": {"active": False}}, "evicting")
    (waiting,) = lab.kubectl.items("workloads", "opened-late")
    eventually(lambda: seconds_since(waiting["metadata"]["creationTimestamp"]) > 2 * SHORT_THRESHOLD)
    lab.kubectl.patch("clusterqueue", "opened-late", {"spec": {"stopPolicy": "None"}})
    for name, counts in {"opened-late": (0, 1), "evicting": (0, 0), "checked-later": (0, 2)}.items():
        wait_for_holders(lab, name, counts)


@pytest.fixture(scope="module")
def recorded(installed, tmp_path_factory):
    """Two scrapes of the lab's Kueue, each held for over an hour. Only the series of Pods are made up."""
    reader = binding("scraper", "system:monitoring", "scraper")
    installed.kubectl.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "scraper"}}, reader)
    history, token = History(MINUTES, ahead=9), installed.kubectl.token("scraper")
    needed = tuple({*re.findall(r"kueue_\w+", str(alert_rules(SCENES, SHORT_THRESHOLD)))})
    for act, span in ((set_the_scenes, (0, 75)), (change_the_scenes, (75, MINUTES + 1))):
        act(installed)
        history.replay([line for line in scrape_of(installed, token) if line.startswith(needed)], *span)
    for phase in ("Pending", "Running"):
        history.add("kube_pod_status_phase", int(phase == "Pending"), namespace="podless", pod="a", phase=phase)
    with history.in_prometheus(tmp_path_factory.mktemp("recorded")) as server:
        yield server, history


@pytest.mark.parametrize("scene", SCENES)
def test_the_alerts_read_what_a_real_kueue_writes(recorded, scene):
    assert fired(*recorded, scene, SHORT_THRESHOLD) == SCENES[scene].alerts
