"""Give jobs another priority."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..._base import remedies
from ..._base.objects import JSON
from ..._base.resources import WORKLOAD
from ..._changes.as_listed import write_as_listed
from ..._changes.review.scheduling import review_priorities
from ..._changes.review.verdict import Review
from ..._kube import Need
from ..._kueue.kinds import JOB
from ..._kueue.labels import PRIORITY_CLASS_LABEL
from ..._kueue.priorities import class_obstacle
from ..._kueue.workloads import Workload
from .action import Action
from .rules.job import Job, State
from .rules.outcomes import CHANGED, GONE, UNCHANGED, Outcome, failed


@dataclass
class PrioritiseJobs(Action):
    """Give each Job the class where Kueue lets it have one, and all other Workloads the number.

    Only a Job gets the label: a service would restart its Pods for it, and the right to patch another kind is the
    right to run anything in its place.
    """

    priority_class: str | None
    value: int
    verb = "reprioritise"

    def settled(self, job: Job) -> Outcome | None:
        if self._is_relabelled(job) or self._renumbered(job):
            return None
        if job.workloads:
            return UNCHANGED
        if self.priority_class and job.state is State.WAITING:
            label = remedies.relabel(job.kind, job.name, job.namespace, {PRIORITY_CLASS_LABEL: self.priority_class})
            return failed(f"It has no Workload yet. Run again, or give it the class with: {label}")
        return failed("It has no Workload, and so no priority. Run again once it waits in a queue.")

    def review(self, review: Review, jobs: Sequence[Job]) -> None:
        uids = [uid for job in jobs for uid in [each.uid for each in job.workloads] or [job.uid]]
        review_priorities(review, self.writer.cluster, dict.fromkeys(uids, self.value))

    def needs(self, job: Job) -> Iterable[Need]:
        needed = [Need("patch", WORKLOAD, each.namespace) for each in self._renumbered(job)]
        return [*needed, Need("patch", JOB, job.namespace)] if self._is_relabelled(job) else needed

    def rounds(self, jobs: Sequence[Job]) -> list[list[Job]]:
        return [[*jobs]]

    def apply(self, job: Job) -> Outcome:
        labelled: JSON = {"metadata": {"labels": {PRIORITY_CLASS_LABEL: self.priority_class}}}
        written = [write_as_listed(self.writer, JOB, job.objects[0], labelled)] if self._is_relabelled(job) else []
        written += [
            write_as_listed(self.writer, WORKLOAD, each.as_read, {"spec": {"priority": self.value}})
            for each in self._renumbered(job)
        ]
        return CHANGED if any(written) else GONE

    def awaited(self, job: Job) -> Iterable[Workload]:
        return job.workloads if self._is_relabelled(job) else ()

    def lag(self, workload: Workload) -> str | None:
        is_so = workload.priority == self.value or workload.is_finished
        return None if is_so else f"its Workload still has the priority {workload.priority}"

    def _is_relabelled(self, job: Job) -> bool:
        """Whether it is a Job that gets the class now. Kueue then passes that on to its Workload."""
        own = next((each for each in job.pieces if each.job.kind == JOB.kind and each.job.uid == job.uid), None)
        if own is None or not job.objects or self.priority_class in (None, own.job.priority_class):
            return False
        return class_obstacle(own.job, own.workload) is None

    def _renumbered(self, job: Job) -> list[Workload]:
        """The Workloads that get the number itself."""
        by_class = job.uid if self._is_relabelled(job) else None
        return [each for each in job.workloads if each.priority != self.value and each.owner.uid != by_class]
