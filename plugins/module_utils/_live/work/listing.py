"""List the unfinished work that Kueue manages, in one of two orders, and explain why each piece does not run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from ..._base.names import is_label_value
from ..._base.objects import JSON, grouped, has_condition, namespace_of, uid_of
from ..._base.resources import WORKLOAD
from ..._kube import Labels, OtherThan, concurrently, read_ahead
from ..._kueue.causes import Cause
from ..._kueue.jobs import GenericJob, is_kueues_pod, still_needs_kueue
from ..._kueue.kinds import DEPLOYMENT, KINDS, POD, JobKind
from ..._kueue.labels import KUEUE_MANAGED_LABEL, POD_GROUP_KEY, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._kueue.pairing import paired
from ..._kueue.workloads import Workload, once_each
from ..._records.namespaces import NamespaceInfo
from ..kueue_api import kueue_objects
from .diagnosis import Diagnosis, Explain
from .related import by_maker, find_workloads
from .snapshot import Snapshot
from .work import Work

_WITHOUT_A_NODE = "spec.nodeName="
_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def take_census(snapshot: Snapshot) -> list[Work]:
    """All work, explained. An empty list proves that none is left: makers are read before what they make.

    Where a read for the explanation fails, the cause is unknown and the work is still listed.
    """
    workloads = once_each(kueue_objects(snapshot.cluster, WORKLOAD, snapshot.scope))
    pairs = [*paired(_all_jobs(snapshot), workloads, snapshot.owner_chain.ancestors)]
    work = [_work(snapshot, *pair) for pair in pairs]
    return sorted(explained(snapshot, work, Diagnosis(snapshot).or_unknown), key=str)


def stream_workloads(snapshot: Snapshot) -> Iterator[Workload]:
    return once_each(read_ahead(kueue_objects(snapshot.cluster, WORKLOAD, snapshot.scope)))


def stream_work(snapshot: Snapshot, inspect: Callable[[Workload], None] = lambda _: None) -> Iterator[Work]:
    """All work, not yet explained, in little memory. `inspect` sees every Workload, the finished ones too."""

    def workloads() -> Iterator[Workload]:
        for workload in stream_workloads(snapshot):
            inspect(workload)
            yield workload

    for job, workload in paired(
        (), workloads(), snapshot.owner_chain.ancestors, partial(_jobs_without_workload, snapshot)
    ):
        # A namespace that is newer than the list of them would pass for not enrolled.
        if job.namespace in snapshot.namespace_info:
            yield _work(snapshot, job, workload)


def backlog(snapshot: Snapshot, inspect: Callable[[Workload], None] = lambda _: None) -> Iterator[Work]:
    """The work that waits or holds quota, explained as it streams by."""
    return (
        work for work in explained(snapshot, stream_work(snapshot, inspect), Diagnosis(snapshot).of) if not work.is_idle
    )


def explained(snapshot: Snapshot, works: Iterable[Work], explain: Explain) -> Iterator[Work]:
    """Give each piece of work the reason why it does not run.

    Work that waits in a queue is passed on at once. The rest comes last, when its Pods are read.
    """
    later = []
    for work in works:
        if work.workload and not work.workload.is_admitted:
            yield work._replace(finding=explain(work.job, work.workload, ()))
        else:
            later.append(work)
    for work, pods in zip(later, _pods_of(snapshot, later), strict=True):
        finding = explain(work.job, work.workload, pods)
        # Outside an enrolled namespace a queue label means nothing, unless the job waits for Kueue to start it.
        if not (finding and finding.code is Cause.IDLE) or work.namespace.is_enrolled or work.job.kind == POD.kind:
            yield work._replace(finding=finding)


def _work(snapshot: Snapshot, job: GenericJob, workload: Workload | None) -> Work:
    queue = (workload and workload.reserved_in) or snapshot.local_queues.cluster_queue_of(
        job.namespace, (workload or job).local_queue
    )
    return Work(job, workload, snapshot.namespace_info.get(job.namespace) or NamespaceInfo(), queue)


def _all_jobs(snapshot: Snapshot) -> Iterator[GenericJob]:
    for kind in snapshot.kinds:
        if kind is not POD:
            yield from _unfinished(kind, snapshot.cluster.list_in(kind, snapshot.scope, {QUEUE_LABEL: True}))
    # Whatever the integrations are now: a Pod keeps its gate and its finalizer when one is turned off.
    for labelled, fields in ((True, None), (False, _WITHOUT_A_NODE)):
        pods = snapshot.cluster.list_in(POD, snapshot.scope, {KUEUE_MANAGED_LABEL: labelled}, fields=fields)
        yield from _unfinished(POD, filter(is_kueues_pod, pods))


def _jobs_without_workload(snapshot: Snapshot, has_workload: Collection[str]) -> Iterator[GenericJob]:
    """Find the queued jobs that have no Workload.

    Nearly all jobs have a Workload, so only the others are read in full.
    """
    cluster, queued = snapshot.cluster, {QUEUE_LABEL: True}
    jobs: list[GenericJob] = []
    for kind in (kind for kind in snapshot.kinds if kind not in (POD, DEPLOYMENT)):
        found = cluster.list_in(kind, snapshot.scope, queued, metadata_only=True)
        others = {uid_of(each): namespace_of(each) for each in found if uid_of(each) not in has_workload}
        jobs += _unfinished(
            kind, (each for each in cluster.list_in(kind, {*others.values()}, queued) if uid_of(each) in others)
        )
    # A backlog has too many Pods to list. Only one that names a missing class, or is in a group, stays without.
    missing_class: Labels = {PRIORITY_CLASS_LABEL: OtherThan(filter(is_label_value, snapshot.workload_classes))}
    in_a_group: Labels = {POD_GROUP_KEY: True, "statefulset.kubernetes.io/pod-name": False}
    for labels in (missing_class, in_a_group) if POD in snapshot.kinds else ():
        jobs += _unfinished(POD, cluster.list_in(POD, snapshot.scope, {KUEUE_MANAGED_LABEL: "true", **labels}))
    newer = find_workloads(cluster, [job for job in jobs if job.uid not in has_workload])
    return (job for job in jobs if job.uid not in newer)


def _unfinished(kind: JobKind, objects: Iterable[JSON]) -> Iterator[GenericJob]:
    return (GenericJob.of(kind, obj) for obj in objects if still_needs_kueue(kind, obj))


def _pods_of(snapshot: Snapshot, works: list[Work]) -> Iterator[list[JSON]]:
    """The Pods of each piece of work. For a Pod in a group, those of the whole group."""

    def in_namespace(name: str) -> list[JSON]:
        return [*map(_slim, snapshot.cluster.list(POD, name))]

    def makers(work: Work) -> list[str]:
        if work.workload:
            return [owner.uid for owner in work.workload.owners]
        return (
            [each.job.uid for each in groups[work.job.namespace, work.job.pod_group]]
            if work.job.pod_group
            else [work.job.uid]
        )

    groups = grouped(works, lambda work: (work.job.namespace, work.job.pod_group))
    namespaces = {work.job.namespace for work in works if work.workload or KINDS[work.job.kind].is_managed_through_pods}
    pods = [pod for found in concurrently(in_namespace, namespaces) for pod in found]
    pods_of = by_maker(pods, {uid for work in works for uid in makers(work)}, snapshot.owner_chain)
    return ([pod for uid in makers(work) for pod in pods_of.get(uid, ())] for work in works)


def _slim(pod: JSON) -> JSON:
    """Cut a Pod down, since a large cluster runs many. The spec matters only while it has no node."""
    metadata = {key: value for key, value in pod["metadata"].items() if key not in ("managedFields", "annotations")}
    is_ready = has_condition(pod, "Ready")
    return {
        "metadata": metadata,
        "spec": {} if "nodeName" in pod["spec"] else pod["spec"],
        "status": _READY if is_ready else pod["status"],
    }
