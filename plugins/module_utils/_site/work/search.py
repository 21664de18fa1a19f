"""Find the Workloads and the Pods of known jobs, without listing the backlog."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.objects import JSON, is_terminating, name_of, namespace_of
from ..._base.resources import JOB, POD, STATEFUL_SET, WORKLOAD
from ..._kube import Cluster, Labels, concurrently
from ..._kueue.labels import JOB_UID_LABEL
from ..._kueue.workloads import Workload, once_each
from ..gated_kinds import RAY_CLUSTER, TRAIN_JOB
from .lineage import Lineage, by_maker

# A longer selector makes a request that proxies refuse.
IDS_IN_A_REQUEST = 100
_LONGEST_LABEL = 63
FURTHER_KINDS = (RAY_CLUSTER, TRAIN_JOB)
_JOB_UID_OF_POD = "batch.kubernetes.io/controller-uid"


def find_workloads(cluster: Cluster, owners: Collection[JSON]) -> dict[str, Workload]:
    """The newest Workload of each, by its UID. Anyone can copy a label, so the owner reference decides."""
    namespace_of_uid = {owner["metadata"]["uid"]: namespace_of(owner) for owner in owners}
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
    """Their Pods that are not being deleted, by the owner's UID."""
    job_uids = [owner["metadata"]["uid"] for owner in owners if owner["kind"] == JOB.kind]
    searches: list[tuple[str | None, Labels | None]] = [(None, {_JOB_UID_OF_POD: some}) for some in batches(job_uids)]
    searches += [(name, None) for name in {namespace_of(each) for each in owners if each["kind"] == STATEFUL_SET.kind}]
    for kind in FURTHER_KINDS:
        names = [name_of(each) for each in owners if each["kind"] == kind.name and len(name_of(each)) <= _LONGEST_LABEL]
        searches += [(None, {kind.pod_label: some}) for some in batches(names)]
    pages = concurrently(lambda search: [*cluster.list(POD, search[0], labels=search[1])], searches)
    pods = {pod["metadata"]["uid"]: pod for page in pages for pod in page if not is_terminating(pod)}
    # The others make their Pods themselves.
    indirect = {namespace_of(owner) for owner in owners if owner["kind"] == TRAIN_JOB.name}
    return by_maker(pods.values(), {owner["metadata"]["uid"] for owner in owners}, Lineage(cluster, indirect))


def batches(words: Collection[str]) -> list[list[str]]:
    unique = [*dict.fromkeys(words)]
    return [unique[start : start + IDS_IN_A_REQUEST] for start in range(0, len(unique), IDS_IN_A_REQUEST)]
