"""Find whose the work is, for a report that reads only its Workloads. A Workload has none of its job's labels."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ..._base.objects import JSON
from ..._kube import Labels, concurrently
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import JOB, JobKind
from ..._kueue.labels import QUEUE_LABEL
from ..._records.names import JobLabels
from ..._records.users import User, UserLabel
from .snapshot import Snapshot
from .work import Work


class Users:
    """The users of a snapshot's work. The jobs' metadata is listed once, when it is first needed."""

    def __init__(self, snapshot: Snapshot, key: str) -> None:
        """Prepare to read the label or annotation `key`, which is the value of kueue_user_label."""
        self._snapshot = snapshot
        self.key = key

    def name_of(self, work: Work) -> str | None:
        """The name of the user whose work it is. A submitted job's sandboxes go by its runner."""
        if not work.namespace.job_id:
            return self._user_of(self._jobs.get(work.job.uid, work.job)).name
        if not self.key:
            return work.namespace.submitter
        return self._user_of(self._runners.get((work.namespace.deployments, work.namespace.job_id), work.job)).name

    def jobs_of(self, subject: str) -> Iterator[GenericJob]:
        """Yield the objects that name a queue and are this user's, finished ones too. Only their metadata is known."""
        return (job for job in self._jobs.values() if self._user_of(job).is_named(subject))

    @cached_property
    def label(self) -> UserLabel:
        domains = {record.label_domain for record in self._snapshot.deployments.values()}
        return UserLabel(self.key, [*map(JobLabels, sorted(domains))] or [JobLabels()])

    def _user_of(self, job: GenericJob) -> User:
        places = ((job.namespace, *job.source), (job.namespace, job.kind, job.name))
        return self.label.user_of(*map(self._marks.get, places), self._snapshot.namespaces.get(job.namespace))

    @cached_property
    def _jobs(self) -> dict[str, GenericJob]:
        return {job.uid: job for job, _marks in self._listed}

    @cached_property
    def _marks(self) -> dict[tuple[str, str, str], JSON]:
        return {(job.namespace, job.kind, job.name): marks for job, marks in self._listed}

    @cached_property
    def _runners(self) -> dict[tuple[tuple[str, ...], str], GenericJob]:
        infos = self._snapshot.namespace_info
        jobs = (job for job in self._jobs.values() if job.kind == JOB.kind and job.namespace in infos)
        return {
            (infos[job.namespace].deployments, job.name): job for job in jobs if infos[job.namespace].job_id == job.name
        }

    @cached_property
    def _listed(self) -> list[tuple[GenericJob, JSON]]:
        """Each object that names a queue, with what it says of its user."""
        snapshot, label = self._snapshot, self.label
        # An annotation cannot be selected by. Hawk's label can, and a submitted job's namespace has that too.
        selectors: list[Labels] = (
            [{}] if self.key else [{each.created_by: True, each.job_id: False} for each in label.hawks]
        )

        def search(kind: JobKind, labels: Labels) -> list[tuple[GenericJob, JSON]]:
            found = snapshot.cluster.list_in(kind, snapshot.scope, {QUEUE_LABEL: True, **labels}, metadata_only=True)
            return [(GenericJob.of_metadata(kind, each), label.marks_of(each)) for each in found]

        searches = [(kind, labels) for kind in snapshot.kinds for labels in selectors]
        return [each for found in concurrently(lambda each: search(*each), searches) for each in found]
