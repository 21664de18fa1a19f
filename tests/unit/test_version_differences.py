"""Where releases of Kueue differ in what they admit, and the work that their known bugs touch."""

from dataclasses import replace

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import read_amounts
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.doctor.rules.bugs import BugCheckup
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.fit import misfit
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.flavors import Flavor
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.nodes import Node
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import KueueVersion

from tests.support.scheduling import demand, group, pod_set, queue, queue_model
from tests.support.stored import queued, stored
from tests.support.teams import quotas

RACK = {"topologyRequest": {"required": "rack"}}


def why_not(groups, flavors, *pod_sets, version="0.19.2"):
    found = misfit(queue_model(flavors=flavors, a=queue(groups)).queues["a"], demand(*pod_sets, version=version))
    return found and found.refusals[-1].reason


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        ("0.17.5", "does not match pool=spot"),
        ("0.17.6", None),
        ("0.18.1", "does not match pool=spot"),
        ("0.18.2", None),
    ],
)
def test_older_releases_hold_a_flavor_to_the_labels_of_its_whole_group(version, reason):
    flavors = {"f": Flavor("f", {"nodeLabels": {"pool": "plain"}}), "h": Flavor("h", {"nodeLabels": {"zone": "a"}})}
    selective = pod_set(1, spec={"nodeSelector": {"pool": "spot", "zone": "b"}})
    assert why_not([group(f=4, g=4), quotas("h", seats=1)], flavors, selective, version=version) == reason


@pytest.mark.parametrize(("requests", "reason"), [({"cpu": 1}, None), ({"cpu": 1, "seats": 1}, "has no topology")])
def test_a_flavor_without_a_topology_may_hold_quota_that_no_pod_requests(requests, reason):
    flavors = {"f": Flavor("f", topology_levels=("rack",))}
    assert why_not([group(f=4), quotas("credits", seats=9, pods=9)], flavors, pod_set(requests, **RACK)) == reason


def node(name, rack, cpus, taints=()):
    raw = stored("Node", name, None, labels={"rack": rack, "kubernetes.io/hostname": name}, spec={"taints": [*taints]})
    return replace(Node.from_json(raw), allocatable=read_amounts({"cpu": cpus, "pods": 3}))


NODES = (
    node("a", "one", 3),
    node("b", "one", 3),
    node("c", "two", 2),
    node("d", "two", 2, [{"key": "mine", "effect": "NoSchedule"}]),
)


@pytest.mark.parametrize(
    ("levels", "version", "asked", "reason"),
    [
        (["rack"], "0.19.7", pod_set(2, 3, **RACK), None),
        (["rack"], "0.20.0", pod_set(2, 3, **RACK), "has room for 2 of its 3 Pods in its largest rack"),
        (["rack"], "0.19.7", pod_set(2, 5), None),
        (["rack"], "0.20.0", pod_set(2, 5), "has room for 3 of its 5 Pods in all its nodes"),
        (["rack", "kubernetes.io/hostname"], "0.19.7", pod_set(2, 3), None),
        (["rack", "kubernetes.io/hostname"], "0.19.7", pod_set(2, 4), "has room for 3 of its 4 Pods in all its nodes"),
        (["rack", "kubernetes.io/hostname"], "0.19.7", pod_set(2, 2, **RACK), None),
        (["rack"], "0.19.7", pod_set("1m", 7, **RACK), "has room for 6 of its 7 Pods in its largest rack"),
        (["zone", "rack"], "0.19.7", pod_set(1), "has no node with the label zone, a level of its topology"),
    ],
)
def test_from_0_20_pods_must_fit_single_nodes_at_any_level(levels, version, asked, reason):
    flavors = {"f": Flavor("f", topology_levels=tuple(levels), nodes=NODES)}
    assert why_not([group(f=99)], flavors, asked, version=version) == reason


ROLLING = {"currentRevision": "a", "updateRevision": "b"}
DONE = {"conditions": [{"type": "Complete", "status": "True"}]}


@pytest.mark.parametrize(
    ("version", "job", "fixed"),
    [
        ("0.19.4", queued("Job", "a", spec={"parallelism": 3, "completions": 2}), ["0.19.6"]),
        ("0.19.6", queued("Job", "a", spec={"parallelism": 3, "completions": 2}), []),
        ("0.19.4", queued("Job", "a", spec={"parallelism": 3, "completions": 2}, status=DONE), []),
        ("0.19.4", stored("Job", "a", spec={"parallelism": 3, "completions": 2}), []),
        ("0.19.4", queued("Job", "a", spec={"parallelism": 2, "completions": 2}), []),
        ("0.19.4", queued("Job", "a", spec={"parallelism": 2}), []),
        ("0.19.4", queued("StatefulSet", "a", spec={"replicas": 1}), []),
        ("0.19.4", queued("StatefulSet", "a", spec={"replicas": 0}), ["0.19.6"]),
        ("0.19.6", queued("StatefulSet", "a", spec={"replicas": 1}, status=ROLLING), ["0.19.7"]),
        ("0.19.7", queued("StatefulSet", "a", spec={"replicas": 0}, status=ROLLING), []),
    ],
)
def test_a_bug_of_quota_is_named_with_the_work_that_it_touches(version, job, fixed):
    checkup = BugCheckup(KueueVersion.of(version))
    checkup.see_work(KINDS[job["kind"]], job)
    found = [*checkup.findings(is_ours=True)]
    assert [each.next for each in found] == [f"set kueue_chart_version to {each} or newer" for each in fixed]
    assert all(each.what.endswith(f"That can affect {job['kind']} team/a.") for each in found)


def test_later_releases_begin_after_this_one():
    assert [each.text for each in KueueVersion.of("0.19.6").later_releases()] == ["0.19.7", "0.20.0"]
