"""Each piece of unfinished work comes once, with the Workload that speaks for it."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.jobs import GenericJob
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import KINDS
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pairing import paired, speaks_for
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Workload

from tests.support.manifests import pod_spec
from tests.support.stored import NOON, queued, workload

GATE = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}


def job(name, *, suspend=False, **options):
    spec = {"template": {"spec": pod_spec()}, "suspend": suspend}
    return GenericJob.of(KINDS["Job"], queued("Job", name, spec=spec, **options))


def pod(name, *, is_gated=False, **options):
    return GenericJob.of(KINDS["Pod"], queued("Pod", name, spec=pod_spec() | (GATE if is_gated else {}), **options))


def of(owner, ended=None, **options):
    raw = workload(owner, **options)
    raw["status"]["conditions"] += [{"type": "Finished", "status": "True", "reason": ended}] if ended else []
    return Workload.of(raw)


def pairs(jobs, workloads, later=()):
    found = paired(jobs, workloads, list, lambda *_owners: later)
    return sorted((each.name, its and its.name) for each, its in found)


def test_finished_and_abandoned_workloads_hide_none_that_come_after_them():
    workloads = [of("done", "Succeeded"), of("a", "OutOfSync"), of("b", "FailedToStart"), of("c")]
    assert pairs(map(job, ("done", "a", "b", "c", "new")), workloads) == [
        *(("a", "of-a"), ("b", "of-b"), ("c", "of-c"), ("new", None))
    ]


@pytest.mark.parametrize("is_read_later", [False, True])
@pytest.mark.parametrize(("deleted", "leader"), [("", "a"), ("a", "b")])
def test_a_pod_group_goes_by_its_first_member_that_stays(is_read_later, deleted, leader):
    going = {"finalizers": ["kueue.x-k8s.io/managed"], "deletionTimestamp": NOON}
    members, group = (
        [pod(name, **(going if name == deleted else {})) for name in "ab"],
        of("b", kind="Pod", members="a"),
    )
    found = pairs([], [group], members) if is_read_later else pairs(members, [group])
    assert [name for name, its in found if its] == [leader]


def test_the_part_of_a_job_is_left_to_that_job():
    children = [job(name, owners=[("JobSet", owner)]) for name, owner in (("part", "queued"), ("stray", "other"))]
    assert pairs(children, [of("queued", kind="JobSet")]) == [("queued", "of-queued"), ("stray", None)]


@pytest.mark.parametrize(
    ("work", "its", "speaks"),
    [
        (job("a", suspend=True), of("a", "Succeeded"), True),
        (job("a"), of("a", "OutOfSync"), False),
        (pod("a"), of("a", "Succeeded", kind="Pod"), True),
        (pod("a", is_gated=True), of("a", kind="Pod"), True),
        (pod("a", is_gated=True), of("a", "Succeeded", kind="Pod"), False),
        (pod("a", is_gated=True), of("other", kind="Pod"), False),
        (pod("a", is_gated=True), of("service", kind="StatefulSet"), True),
    ],
)
def test_whether_a_workload_speaks_for_a_job(work, its, speaks):
    assert speaks_for(its, work) is speaks
