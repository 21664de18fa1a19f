"""List the unfinished work that Kueue manages, in one of two orders, and explain why each piece does not run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from ..._base.objects import JSON, annotations_of, grouped, has_condition, namespace_of, uid_of
from ..._base.resources import WORKLOAD
from ..._kube import FEW, Labels, concurrently, read_ahead
from ..._kube.cluster import PAGE_SIZE
from ..._kueue.causes import Cause
from ..._kueue.jobs import GenericJob, is_kueues_pod, still_needs_kueue
from ..._kueue.kinds import DEPLOYMENT, KINDS, POD, JobKind
from ..._kueue.labels import KUEUE_MANAGED_LABEL, POD_GROUP_KEY, QUEUE_LABEL, is_kueue_key
from ..._kueue.pairing import paired, speaks_for
from ..._kueue.workloads import Turn, Workload, once_each, owners_of
from ..._records.namespaces import NamespaceInfo
from ..kueue_api import kueue_objects
from .diagnosis import Diagnosis, Explain
from .related import by_maker, find_workloads
from .snapshot import Snapshot
from .work import Work

_WITHOUT_A_NODE = "spec.nodeName="
_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}

InspectJob = Callable[[JobKind, JSON], None]
# Reads the Pods of these namespaces, each as `slim_pod` leaves it.
ReadPods = Callable[[Collection[str]], Iterable[JSON]]


def take_census(snapshot: Snapshot) -> list[Work]:
    """All work, explained. An empty list proves that none is left: makers are read before what they make.

    Where a read for the explanation fails, the cause is unknown and the work is still listed.
    """
    return sorted(explained(snapshot, list_work(snapshot), Diagnosis(snapshot).or_unknown), key=str)


def list_work(snapshot: Snapshot, inspect: InspectJob = lambda *_: None) -> list[Work]:
    """The work of a census, not yet explained. `inspect` sees the object of each job that names a queue."""
    workloads = once_each(kueue_objects(snapshot.cluster, WORKLOAD, snapshot.scope))
    pairs = [*paired(_all_jobs(snapshot, inspect), workloads, snapshot.owner_chain.ancestors)]
    return [_work(snapshot, *pair) for pair in pairs]


def stream_workloads(snapshot: Snapshot) -> Iterator[Workload]:
    return once_each(read_ahead(kueue_objects(snapshot.cluster, WORKLOAD, snapshot.scope)))


def stream_work(
    snapshot: Snapshot, inspect: Callable[[Workload], None] = lambda _: None, read: Iterable[Workload] | None = None
) -> Iterator[Work]:
    """All work, not yet explained, in little memory. `inspect` sees every Workload, the finished ones too.

    A caller that has all the Workloads already gives them as `read`.
    """

    def workloads() -> Iterator[Workload]:
        for workload in stream_workloads(snapshot) if read is None else read:
            inspect(workload)
            yield workload

    for job, workload in paired(
        (), workloads(), snapshot.owner_chain.ancestors, partial(_jobs_without_workload, snapshot)
    ):
        # A namespace that is newer than the list of them would pass for not enrolled.
        if job.namespace in snapshot.namespace_info:
            yield _work(snapshot, job, workload)


def backlog(
    snapshot: Snapshot, inspect: Callable[[Workload], None] = lambda _: None, read_pods: ReadPods | None = None
) -> Iterator[Work]:
    """The work that waits or holds quota, explained as it streams by.

    `read_pods` is for a caller that goes through all Pods anyway. It is called once, after the last Workload.
    """
    return (
        work
        for work in explained(snapshot, stream_work(snapshot, inspect), Diagnosis(snapshot).of, read_pods)
        if not work.is_idle
    )


def explained(
    snapshot: Snapshot, works: Iterable[Work], explain: Explain, read_pods: ReadPods | None = None
) -> Iterator[Work]:
    """Give each piece of work the reason why it does not run.

    Work that waits in a queue is passed on at once, but for the first in line so far: its next step changes if
    other work turns out to be ahead. The rest comes last, when its Pods are read.
    """

    def with_finding(work: Work) -> Work:
        return work._replace(finding=explain(work.job, work.workload, ()))

    later = []
    firsts: dict[str | None, tuple[Turn, Work]] = {}
    for work in works:
        if not work.workload or work.workload.is_admitted or work.workload.is_finished:
            later.append(work)
            continue
        turn, first, waiting = work.workload.turn, firsts.get(work.cluster_queue), with_finding(work)
        if waiting.cause is not Cause.WAITING_FOR_QUOTA or (first and first[0] < turn):
            yield waiting
            continue
        firsts[work.cluster_queue] = turn, waiting
        if first:
            yield with_finding(first[1])
    yield from (first for _turn, first in firsts.values())
    for work, pods in zip(later, _pods_of(snapshot, later, read_pods or partial(_read_pods, snapshot)), strict=True):
        finding = explain(work.job, work.workload, pods)
        # Outside an enrolled namespace a queue label means nothing, unless the job waits for Kueue to start it.
        if not (finding and finding.code is Cause.IDLE) or work.namespace.is_enrolled or work.job.kind == POD.kind:
            yield work._replace(finding=finding)


def _work(snapshot: Snapshot, job: GenericJob, workload: Workload | None) -> Work:
    queue = (workload and workload.reserved_in) or snapshot.local_queues.cluster_queue_of(
        job.namespace, (workload or job).local_queue
    )
    return Work(job, workload, snapshot.namespace_info.get(job.namespace) or NamespaceInfo(), queue)


def _all_jobs(snapshot: Snapshot, inspect: InspectJob) -> Iterator[GenericJob]:
    for kind in snapshot.kinds:
        if kind is not POD:
            yield from _unfinished(kind, snapshot.cluster.list_in(kind, snapshot.scope, {QUEUE_LABEL: True}), inspect)
    # Whatever the integrations are now: a Pod keeps its gate and its finalizer when one is turned off.
    for labelled, fields in ((True, None), (False, _WITHOUT_A_NODE)):
        pods = snapshot.cluster.list_in(POD, snapshot.scope, {KUEUE_MANAGED_LABEL: labelled}, fields=fields)
        yield from _unfinished(POD, filter(is_kueues_pod, pods), inspect)


def _jobs_without_workload(
    snapshot: Snapshot, has_workload: Collection[str], has_ended: Collection[str]
) -> Iterator[GenericJob]:
    """Find the queued jobs and the gated Pods that have no Workload.

    Nearly all have a Workload, so only the others are read in full.
    """
    cluster = snapshot.cluster

    def others(kind: JobKind, is_known: Callable[[JSON], bool], **query: Any) -> Iterator[JSON]:
        found = cluster.list_in(kind, snapshot.scope, metadata_only=True, **query)
        unknown = {uid_of(each): namespace_of(each) for each in found if not is_known(each)}
        yield from (each for each in cluster.list_in(kind, {*unknown.values()}, **query) if uid_of(each) in unknown)

    def has_had_workload(job: JSON) -> bool:
        return uid_of(job) in has_workload or uid_of(job) in has_ended

    def is_spoken_for(pod: JSON) -> bool:
        return uid_of(pod) in has_workload or any(owner.uid in has_workload for owner in owners_of(pod))

    # Each of these streams reads nothing until it is gone through.
    searches = [
        _unfinished(kind, others(kind, has_had_workload, labels={QUEUE_LABEL: True}))
        for kind in snapshot.kinds
        if kind not in (POD, DEPLOYMENT)
    ]
    # Whatever the integrations are now: a Pod keeps its gate when one is turned off.
    searches.append(_unfinished(POD, filter(POD.is_suspended, others(POD, is_spoken_for, fields=_WITHOUT_A_NODE))))
    # A group goes by one of its members, and a finalizer can keep any of them.
    in_a_group: Labels = {KUEUE_MANAGED_LABEL: "true", POD_GROUP_KEY: True, "statefulset.kubernetes.io/pod-name": False}
    if POD in snapshot.kinds:
        searches.append(_unfinished(POD, cluster.list_in(POD, snapshot.scope, in_a_group)))
    jobs = [job for found in concurrently(lambda search: [*search], searches) for job in found]
    newer = find_workloads(cluster, [job for job in jobs if job.uid not in has_workload and job.uid not in has_ended])
    return (job for job in jobs if not (job.uid in newer and speaks_for(newer[job.uid], job)))


def _unfinished(kind: JobKind, objects: Iterable[JSON], inspect: InspectJob = lambda *_: None) -> Iterator[GenericJob]:
    for obj in objects:
        if still_needs_kueue(kind, obj):
            inspect(kind, obj)
            yield GenericJob.of(kind, obj)


def _pods_of(snapshot: Snapshot, works: list[Work], read_pods: ReadPods) -> Iterator[list[JSON]]:
    """The Pods of each piece of work. For a Pod in a group, those of the whole group."""

    def makers(work: Work) -> list[str]:
        if work.workload and not work.workload.is_finished:
            return [owner.uid for owner in work.workload.owners]
        return (
            [each.job.uid for each in groups[work.job.namespace, work.job.pod_group]]
            if work.job.pod_group
            else [work.job.uid]
        )

    groups = grouped(works, lambda work: (work.job.namespace, work.job.pod_group))
    namespaces = {work.job.namespace for work in works if work.workload or KINDS[work.job.kind].is_managed_through_pods}
    pods = [*read_pods(namespaces)]
    pods_of = by_maker(pods, {uid for work in works for uid in makers(work)}, snapshot.owner_chain)
    return ([pod for uid in makers(work) for pod in pods_of.get(uid, ())] for work in works)


def _read_pods(snapshot: Snapshot, namespaces: Collection[str]) -> Iterable[JSON]:
    """Read the Pods of each namespace, or those of the whole cluster where that takes fewer round trips."""
    cluster = snapshot.cluster
    if len(namespaces) > FEW and cluster.count(POD) / PAGE_SIZE < len(namespaces) / FEW:
        return map(slim_pod, cluster.list_in(POD, namespaces))
    return chain.from_iterable(concurrently(lambda name: [*map(slim_pod, cluster.list(POD, name))], namespaces))


def slim_pod(pod: JSON) -> JSON:
    """Cut a Pod down, since a large cluster runs many. Its spec and Kueue's marks matter only while it has no node."""
    metadata = {key: value for key, value in pod["metadata"].items() if key not in ("managedFields", "annotations")}
    status = _READY if has_condition(pod, "Ready") else pod["status"]
    if "nodeName" in pod["spec"]:
        return {"metadata": metadata, "spec": {}, "status": status}
    metadata["annotations"] = {key: value for key, value in annotations_of(pod).items() if is_kueue_key(key)}
    return {"metadata": metadata, "spec": pod["spec"], "status": status}
