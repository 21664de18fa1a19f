"""Read a cluster's unfinished work, and put its pieces together as jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Self

from ..._base.objects import JSON, dig, grouped, name_of, namespace_of, uid_of
from ..._kueue.jobs import pod_group_of
from ..._kueue.kinds import JOB, POD, JobKind
from ..._live.kueue_api import is_served
from ..._live.work.diagnosis import Diagnosis
from ..._live.work.findings import job_of
from ..._live.work.listing import explained, list_work
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.users import UserLabel
from .rules.job import READY_COUNTS, RESOURCES, Job

_KEPT_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "labels")


class _Place(NamedTuple):
    """What a job goes by: an object, or a Pod group."""

    kind: str
    namespace: str
    name: str
    is_pod_group: bool = False

    @classmethod
    def of(cls, work: Work) -> Self:
        (kind, name), job = work.job.source, work.job
        if kind == POD.kind and job.pod_group:
            return cls(kind, job.namespace, job.pod_group, is_pod_group=True)
        return cls(kind, job.namespace, name)


class JobListing:
    """The jobs in a snapshot. Of each object it keeps only what selects it and what a write to it needs."""

    def __init__(self, snapshot: Snapshot, user_label: UserLabel) -> None:
        self._snapshot = snapshot
        self._user_label = user_label
        self._objects: dict[_Place, list[JSON]] = defaultdict(list)

    def read(self) -> list[Job]:
        snapshot = self._snapshot
        listed = list_work(snapshot, self._keep)
        works = [work for work in listed if work.workload]
        # Only its explanation tells whether work without a Workload is any of Kueue's business.
        works += explained(snapshot, (work for work in listed if not work.workload), Diagnosis(snapshot).or_unknown)
        submitted = grouped(works, job_of)
        plain = grouped(submitted.pop(None, ()), _Place.of)
        self._read_objects(plain.keys() - self._objects.keys())
        return [*(self._plain(place, pieces) for place, pieces in plain.items()), *self._submitted(submitted)]

    def _keep(self, kind: JobKind, obj: JSON) -> None:
        kept = self._cut_down(obj)
        self._objects[_Place(kind.kind, namespace_of(obj), name_of(obj))].append(kept)
        if kind is POD and (group := pod_group_of(obj)):
            self._objects[_Place(kind.kind, namespace_of(obj), group, is_pod_group=True)].append(kept)

    def _cut_down(self, obj: JSON) -> JSON:
        metadata = {key: obj["metadata"][key] for key in _KEPT_METADATA if key in obj["metadata"]}
        return {
            "metadata": self._user_label.marks_of(obj)["metadata"] | metadata,
            "status": {key: dig(obj, "status", key) for key in READY_COUNTS},
        }

    def _read_objects(self, places: Collection[_Place]) -> None:
        """Read the objects that a census does not, such as a Deployment whose Pods alone name a queue."""
        cluster = self._snapshot.cluster
        for kind, of_kind in grouped(places, lambda place: place.kind).items():
            if kind in RESOURCES and is_served(cluster, RESOURCES[kind]):
                for obj in cluster.list_in(RESOURCES[kind], {place.namespace for place in of_kind}):
                    if (place := _Place(kind, namespace_of(obj), name_of(obj))) in places:
                        self._objects[place].append(self._cut_down(obj))

    def _plain(self, place: _Place, pieces: Sequence[Work]) -> Job:
        objects = self._objects[place]
        if not place.is_pod_group and (uids := {each.job.uid for each in pieces if each.job.kind == place.kind}):
            # A Workload can outlive its job, whose name another may have by now.
            objects = [each for each in objects if uid_of(each) in uids]
        first = pieces[0].job
        # A service can name its user in its Pods alone.
        parts = [] if first.kind == place.kind else self._objects[_Place(first.kind, first.namespace, first.name)]
        user = self._user_label.user_of(*objects, *parts, self._snapshot.namespaces.get(place.namespace))
        return Job(first.id, place.kind, place.namespace, place.name, pieces, objects, user)

    def _submitted(self, pieces_of: dict[tuple[str, str] | None, list[Work]]) -> Iterator[Job]:
        """Yield each job that `submit` made. One that is stopped, has ended or is in no queue has no pieces."""
        snapshot = self._snapshot
        infos = {name: info for name, info in snapshot.namespace_info.items() if info.job_id}
        by_job = grouped(infos, lambda name: (infos[name].deployments[0], str(infos[name].job_id)))
        # The sandboxes' namespace has the runner's name and a suffix.
        runners = {key: _Place(JOB.kind, min(names, key=len), key[1]) for key, names in by_job.items()}
        unqueued = {place for place in runners.values() if place not in self._objects}
        for obj in snapshot.cluster.list_in(JOB, {place.namespace for place in unqueued}):
            if (place := _Place(JOB.kind, namespace_of(obj), name_of(obj))) in unqueued and not JOB.ending(obj):
                self._objects[place].append(self._cut_down(obj))
        for key, place in runners.items():
            objects, namespace = self._objects[place], snapshot.namespaces[place.namespace]
            user = self._user_label.user_of(*objects, namespace)
            yield Job(
                place.name, JOB.kind, place.namespace, place.name, pieces_of.get(key, ()), objects, user, namespace
            )
