"""Find what belongs to a job: its Workload, its Pods, and the owners in between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from ..._base.names import LONGEST_LABEL
from ..._base.objects import JSON, grouped, labels_of, name_of, namespace_of, uid_of
from ..._base.resources import WORKLOAD
from ..._kube import Cluster, Labels, concurrently, read_ahead
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import DEPLOYMENT, JOB, KINDS, POD, RAY_JOB, STATEFUL_SET, JobKind
from ..._kueue.labels import JOB_UID_LABEL, POD_GROUP_KEY
from ..._kueue.workloads import Owner, Workload, once_each, owners_of
from ..kueue_api import is_served

# References can form a circle.
_MOST_GENERATIONS = 5
# A longer selector makes a request that proxies refuse.
IDS_IN_A_REQUEST = 100
OWN_NAMESPACES = 3
JOB_UID_OF_POD = "batch.kubernetes.io/controller-uid"


class OwnerChain:
    """Follows owner references upwards: a TrainJob makes a JobSet, which makes Jobs, which make Pods.

    A kind is listed only when a question gets as far as that kind, and then once.
    """

    def __init__(self, cluster: Cluster, namespaces: Collection[str] | None = None) -> None:
        self._cluster = cluster
        self._scope = namespaces
        self._owners: dict[str, dict[str, tuple[Owner, ...]]] = {}

    def ancestors(self, owners: Iterable[Owner]) -> Iterator[Owner]:
        """These owners, then theirs, and so on."""
        generation = [*owners]
        for _generation in range(_MOST_GENERATIONS):
            yield from generation
            generation = [above for owner in generation for above in self._of_kind(owner.kind).get(owner.uid, ())]

    def stream(self, kind: JobKind) -> Iterator[JSON]:
        """List a kind in full for a caller that needs it so, which spares the list of its owners."""
        owners = {}
        for each in read_ahead(self._cluster.list_in(kind, self._scope)):
            owners[uid_of(each)] = owners_of(each)
            yield each
        self._owners.setdefault(kind.kind, owners)

    def _of_kind(self, name: str) -> dict[str, tuple[Owner, ...]]:
        kind = KINDS.get(name, POD)
        if kind is not POD and name not in self._owners:
            objects = (
                self._cluster.list_in(kind, self._scope, metadata_only=True) if is_served(self._cluster, kind) else ()
            )
            self._owners[name] = {uid_of(each): owners_of(each) for each in objects}
        return self._owners.get(name, {})


def by_maker(pods: Iterable[JSON], makers: Collection[str], owner_chain: OwnerChain) -> dict[str, list[JSON]]:
    """The Pods of each of these UIDs. A Pod can stand for itself."""
    found = defaultdict(list)
    for pod in pods:
        uids = chain([uid_of(pod)], (owner.uid for owner in owner_chain.ancestors(owners_of(pod))))
        if maker := next((uid for uid in uids if uid in makers), None):
            found[maker].append(pod)
    return found


def find_workloads(cluster: Cluster, jobs: Collection[GenericJob]) -> dict[str, Workload]:
    """The newest Workload of each, by its UID. Anyone can copy a label, so the owner reference decides."""
    namespace_of_uid = {job.uid: job.namespace for job in jobs}
    scope = _few({job.namespace for job in jobs})

    def by_owner(objects: Iterable[JSON]) -> dict[str, Workload]:
        return {
            owner.uid: workload
            for workload in sorted(once_each(objects), key=lambda each: each.created)
            for owner in workload.owners
            if namespace_of_uid.get(owner.uid) == workload.namespace
        }

    pages = concurrently(
        lambda uids: [*cluster.list_in(WORKLOAD, scope, {JOB_UID_LABEL: uids})], batches(namespace_of_uid)
    )
    found = _group_workloads(cluster, jobs) | by_owner(chain.from_iterable(pages))
    # From Kueue 0.20 on, the label has the Deployment's UID in place of its Pod's.
    unsearched = {job.namespace for job in jobs if job.uid not in found and job.source[0] == DEPLOYMENT.kind}
    return by_owner(cluster.list_in(WORKLOAD, unsearched)) | found if unsearched else found


def _group_workloads(cluster: Cluster, jobs: Iterable[GenericJob]) -> dict[str, Workload]:
    """Find the Workloads of Pod groups. Each has its group's name, and only the Pods as owners."""
    members = grouped((job for job in jobs if job.pod_group), lambda job: (str(job.pod_group), job.namespace))
    found = concurrently(lambda place: cluster.get(WORKLOAD, *place), members)
    return {
        job.uid: Workload.of(raw) for group, raw in zip(members.values(), found, strict=True) if raw for job in group
    }


def find_pods(cluster: Cluster, owners: Collection[JSON]) -> dict[str, list[JSON]]:
    """The Pods of these objects, by the object's UID. For a Pod, those of its group."""
    by_kind = grouped(owners, lambda owner: KINDS[owner["kind"]])
    groups = {uid_of(pod): _group_of(cluster, pod) for pod in by_kind.pop(POD, ())}
    searches = [search for kind, objects in by_kind.items() for search in _pod_searches(kind, objects)]
    pages = concurrently(lambda search: [*cluster.list_in(POD, *search)], searches)
    pods = {uid_of(pod): pod for page in pages for pod in page}
    # These make their Pods themselves, so no owners in between need to be read.
    indirect = {namespace_of(owner) for owner in owners if KINDS[owner["kind"]] not in (JOB, STATEFUL_SET, POD)}
    return by_maker(pods.values(), {*map(uid_of, owners)}, OwnerChain(cluster, indirect)) | groups


def _group_of(cluster: Cluster, pod: JSON) -> list[JSON]:
    group = labels_of(pod).get(POD_GROUP_KEY)
    return [*cluster.list(POD, namespace_of(pod), labels={POD_GROUP_KEY: group})] if group else [pod]


def _pod_searches(kind: JobKind, objects: list[JSON]) -> list[tuple[Collection[str] | None, Labels | None]]:
    """The namespaces and the labels of each list that finds their Pods, and perhaps others."""
    namespaces = {*map(namespace_of, objects)}
    if kind is JOB:
        return [(_few(namespaces), {JOB_UID_OF_POD: some}) for some in batches([*map(uid_of, objects)])]
    if kind.pod_label is None or kind is RAY_JOB:
        return [([namespace], None) for namespace in namespaces]
    names = [name for name in map(name_of, objects) if len(name) <= LONGEST_LABEL]
    return [(_few(namespaces), {kind.pod_label: some}) for some in batches(names)]


def _few(namespaces: Collection[str]) -> Collection[str] | None:
    """The namespaces to list in, or None for the whole cluster.

    One request for the whole cluster is the cheaper way, but a researcher may only ask in a namespace or two.
    """
    return namespaces if len(namespaces) <= OWN_NAMESPACES else None


def batches(words: Collection[str]) -> list[list[str]]:
    unique = [*dict.fromkeys(words)]
    return [unique[start : start + IDS_IN_A_REQUEST] for start in range(0, len(unique), IDS_IN_A_REQUEST)]


def workload_of(cluster: Cluster, job: JSON) -> JSON | None:
    """The newest Workload that the job owns. Variants have the same label, and are owned by that Workload."""
    labelled = cluster.list(WORKLOAD, namespace_of(job), labels={JOB_UID_LABEL: uid_of(job)})
    own = (each for each in labelled if any(owner.uid == uid_of(job) for owner in owners_of(each)))
    return max(own, key=lambda each: each["metadata"]["creationTimestamp"], default=None)
