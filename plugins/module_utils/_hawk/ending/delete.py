"""Remove jobs, and see that their quota is used again. delete_job and the janitor both end here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..._base.errors import ClusterError, GatehouseError, Refused, some_of
from ..._base.objects import JSON, helm_release_of, name_of
from ..._base.resources import LEASE, NAMESPACE, SECRET, WORKLOAD
from ..._changes.namespace_removal import wait_until_gone
from ..._changes.waking import settle_queues
from ..._kube import Need, Writer, concurrently, needs, require_permissions
from ..._kube.lease import Lease
from ..._kueue.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET
from ..job_names import Site
from ..runners.job_objects import JobObjects
from ..runners.removal import read_job_objects, start_removal
from ..runners.resume import drop_copy, has_copy
from ..runners.submit import LEASE_SECONDS
from .rules import doubt_about, others_namespaces

_FAILURES_SHOWN = 5


@dataclass
class Removal:
    writer: Writer
    site: Site
    seconds: int
    warn: Callable[[str], None]
    removed: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)

    def objects(self, job_id: str) -> JobObjects:
        found = read_job_objects(self.writer.cluster, self.site, job_id)
        if found.release and not found.own_namespaces:
            # Under a wrong prefix and label domain, a live job would look like a release whose namespaces are gone.
            released = {name: each for name, each in self._unlabelled.items() if helm_release_of(each)[1] == job_id}
            return replace(found, namespaces=found.namespaces | released)
        return found

    def remove(self, job_ids: Sequence[str], is_still_due: Callable[[str], bool] = lambda _: True) -> None:
        """Start to remove jobs. One job that cannot be removed does not keep the others. `conclude` fails for it."""
        cluster = self.writer.cluster
        if not job_ids:
            return
        require_permissions(cluster, "remove jobs", self.needs)
        can_lock = not self.writer.check_mode and cluster.get(NAMESPACE, self.site.deployment) is not None

        def start(job_id: str) -> JobObjects | None:
            try:
                # A resume holds the same Lease, so what is judged here is what gets removed.
                with self.lease(job_id) if can_lock else nullcontext():
                    return self._start(job_id) if is_still_due(job_id) else None
            except GatehouseError as error:
                self.failures[job_id] = str(error)
                return None

        started = [objects for objects in concurrently(start, job_ids) if objects]
        if not self.writer.check_mode:
            self._wait_for_namespaces(started)
        self.removed += [objects.job_id for objects in started if objects.job_id not in self.failures]

    def conclude(self, result: JSON) -> JSON:
        """Wait for the removals, and fail for those that did not work.

        Quota that was freed is put to use even if a namespace stays.
        """
        result = result | {"removed": self.removed, "not_removed": self.failures}
        problems = [*dict.fromkeys(self.failures.values())][:_FAILURES_SHOWN]
        try:
            settle_queues(self.writer, self.seconds, self.warn)
        except ClusterError as error:
            problems.append(str(error))
        if problems:
            headline = [f"Not fully removed: {some_of(sorted(self.failures))}."] if self.failures else []
            raise ClusterError(" ".join([*headline, *problems]), **result)
        return result

    @cached_property
    def _unlabelled(self) -> dict[str, JSON]:
        """The namespaces that this deployment's releases made, and that lack the job id label."""
        namespaces = self.writer.cluster.list(NAMESPACE, labels={self.site.labels.job_id: False}, metadata_only=True)
        return {name_of(each): each for each in namespaces if helm_release_of(each)[0] == self.site.deployment}

    def _start(self, job_id: str) -> JobObjects:
        objects = self.objects(job_id)
        if doubt := doubt_about(objects):
            raise Refused(doubt)
        start_removal(self.writer, objects, self.seconds)
        if not self.writer.check_mode:
            drop_copy(self.writer.cluster, self.site, job_id)
        return objects

    def _wait_for_namespaces(self, started: Collection[JobObjects]) -> None:
        namespaces = [(each, objects.job_id) for objects in started for each in objects.own_namespaces]
        try:
            wait_until_gone(
                self.writer.cluster, (each for each, _job_id in namespaces), "the namespaces to go", self.seconds
            )
        except ClusterError as error:
            staying = error.details.get("staying")
            self.failures |= {
                job_id: str(error)
                for each, job_id in namespaces
                if not isinstance(staying, list) or name_of(each) in staying
            }

    def lease(self, job_id: str) -> AbstractContextManager[None]:
        name, namespace = self.site.job_lease(job_id), self.site.deployment
        return Lease(self.writer.cluster, name, namespace, LEASE_SECONDS).acquired(self.seconds + LEASE_SECONDS)

    @property
    def needs(self) -> list[Need]:
        return [
            *needs("list delete", NAMESPACE, JOB, STATEFUL_SET, DEPLOYMENT, POD),
            *needs("list", WORKLOAD),
            *needs("delete", SECRET, namespace=self.site.deployment),
            *needs("create patch delete", LEASE, namespace=self.site.deployment),
        ]


def checked_jobs(removal: Removal, job_ids: Sequence[str], nothing_done: str) -> list[JobObjects]:
    """Read the objects of each job, and check every id before the first job is touched."""
    jobs = concurrently(removal.objects, job_ids)
    if doubts := [doubt for objects in jobs if (doubt := doubt_about(objects))]:
        raise Refused(f"{nothing_done} {' '.join(doubts[:_FAILURES_SHOWN])}", faults=doubts)
    return jobs


def delete_jobs(removal: Removal, job_ids: Sequence[str]) -> JSON:
    jobs = checked_jobs(removal, job_ids, "Nothing was deleted.")
    found = {
        each.job_id: bool(each.release or each.own_namespaces)
        or has_copy(removal.writer.cluster, removal.site, each.job_id)
        for each in jobs
    }
    removal.remove([job_id for job_id in job_ids if found[job_id]])
    gone = {name_of(namespace) for objects in jobs for namespace in objects.own_namespaces}
    return removal.conclude(
        {
            "not_found": [job_id for job_id in job_ids if not found[job_id]],
            "left_alone": [name for each in jobs for name in others_namespaces(each) if name not in gone],
        }
    )
