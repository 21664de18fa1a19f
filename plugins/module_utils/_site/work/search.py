"""Find the Workloads and the Pods of known jobs, without listing the backlog."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._base.objects import JSON, grouped, is_terminating, name_of, namespace_of, uid_of
from ..._base.resources import WORKLOAD
from ..._kube import Cluster, Labels, concurrently
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import JOB, KINDS, POD, STATEFUL_SET, JobKind
from ..._kueue.labels import JOB_UID_LABEL
from ..._kueue.workloads import Workload, once_each
from .lineage import Lineage, by_maker

# A longer selector makes a request that proxies refuse.
IDS_IN_A_REQUEST = 100
_LONGEST_LABEL = 63
_JOB_UID_OF_POD = "batch.kubernetes.io/controller-uid"


def find_workloads(cluster: Cluster, jobs: Iterable[GenericJob]) -> dict[str, Workload]:
    """The newest Workload of each, by its UID. Anyone can copy a label, so the owner reference decides."""
    namespace_of_uid = {job.uid: job.namespace for job in jobs}
    pages = concurrently(
        lambda uids: [*cluster.list(WORKLOAD, labels={JOB_UID_LABEL: uids})], batches(namespace_of_uid)
    )
    return {
        owner.uid: workload
        for workload in sorted(once_each(each for page in pages for each in page), key=lambda each: each.created)
        for owner in workload.owners
        if namespace_of_uid.get(owner.uid) == workload.namespace
    }


def find_pods(cluster: Cluster, owners: Collection[JSON]) -> dict[str, list[JSON]]:
    """The Pods of these objects that are not being deleted, by the object's UID."""
    by_kind = grouped(owners, lambda owner: KINDS[owner["kind"]])
    searches = [search for kind, objects in by_kind.items() for search in _pod_searches(kind, objects)]
    pages = concurrently(lambda search: [*cluster.list(POD, search[0], labels=search[1])], searches)
    pods = {uid_of(pod): pod for page in pages for pod in page if not is_terminating(pod)}
    # These two make their Pods themselves, so no owners in between need to be read.
    indirect = {namespace_of(owner) for owner in owners if KINDS[owner["kind"]] not in (JOB, STATEFUL_SET)}
    return by_maker(pods.values(), {*map(uid_of, owners)}, Lineage(cluster, indirect))


def _pod_searches(kind: JobKind, objects: list[JSON]) -> list[tuple[str | None, Labels | None]]:
    """The namespace and the labels of each list that finds their Pods, and perhaps others."""
    if kind is JOB:
        return [(None, {_JOB_UID_OF_POD: some}) for some in batches([*map(uid_of, objects)])]
    if kind.pod_label is None:
        return [(namespace, None) for namespace in {*map(namespace_of, objects)}]
    names = [name for name in map(name_of, objects) if len(name) <= _LONGEST_LABEL]
    return [(None, {kind.pod_label: some}) for some in batches(names)]


def batches(words: Collection[str]) -> list[list[str]]:
    unique = [*dict.fromkeys(words)]
    return [unique[start : start + IDS_IN_A_REQUEST] for start in range(0, len(unique), IDS_IN_A_REQUEST)]
