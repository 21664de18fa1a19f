"""The alerts in a real Prometheus, on made-up histories: each fires when it should, and no other does."""

import re
from itertools import groupby

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.telemetry.alerts import alert_rules

from tests.support.prometheus import Controller, History, counter

MINUTES, THRESHOLD = 150, 3600
EVERY_MINUTE = range(MINUTES + 1)


def queue(history, name, *spans, waiting=0, reserved=2, reserving=1, admitted=1, active=1, **more):
    """A queue with 4 CPUs, under a controller of its own."""
    controller = Controller(history, *spans, **{"instance": name} | more).has_queue(name, active)
    controller.reports("pending_workloads", waiting, name, status="inadmissible")
    controller.reports("reserving_active_workloads", reserving, name)
    controller.reports("admitted_active_workloads", admitted, name)
    controller.reports("cluster_queue_resource_reservation", reserved, name, resource="cpu")
    return controller.reports("cluster_queue_nominal_quota", 4, name, resource="cpu")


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
    "slow-check": (lambda h, q: queue(h, q, admitted=lambda minute: int(minute > 20)), None),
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
        "Work waits in full, whose cpu has been used up for an hour.",
        "Work has waited in starved for over 3600 seconds, and is not getting its turn.",
        "Work has waited in overtaken for over 3600 seconds, and is not getting its turn.",
        "Work was evicted from first-burst: Preempted, 40 in 15 minutes.",
        "Quota of stuck-check is held by work that waits for an admission check.",
        "Quota is held by admitted work in the namespace stuck-pod whose Pods do not start.",
    }


@pytest.mark.parametrize("story", STORIES)
def test_an_alert_fires_in_its_own_stories_only(history, prometheus, story):
    def fires(rule):
        """Prometheus evaluates no rule in the past, so this applies the rule's `for` to its expression's history."""
        number, unit = re.fullmatch(r"(\d+)([mh])", rule["for"]).groups()
        span = {"start": history.at(0), "end": history.at(MINUTES), "step": 60}
        for series in prometheus.ask("query_range", query=rule["expr"], **span)["result"]:
            assert {*re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])} <= series["metric"].keys()
            runs = groupby(moment - 60 * place for place, (moment, _) in enumerate(series["values"]))
            lasts = max(len([*run]) for _, run in runs) > int(number) * (60 if unit == "h" else 1)
            if lasts and series["metric"].get("work_namespace", story) == story:
                return True
        return False

    expected = STORIES[story][1]
    assert [rule["alert"] for rule in alert_rules([story], THRESHOLD) if fires(rule)] == [*filter(None, [expected])]
