"""What a job id already has in the cluster, and what that means for a submission under that id."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from ..._base.errors import Refused
from ..._base.objects import JSON, is_terminating, labels_of
from ..._base.remedies import delete_job_command, helm_command
from ..._helm.release_mark import StoredRelease
from ..._kueue.kinds import JOB
from ..._records.names import created_by, submitter_hash
from ..._records.namespaces import why_terminating
from ..job_names import RUNNER_CHART, Site
from .submission import Submission


class Step(Enum):
    """What a submission has to do."""

    LAUNCH = auto()
    """Install, after removing whatever a killed run left."""
    RESUME = auto()
    """Replace a job that has finished."""
    NOTHING = auto()
    """This very submission is already waiting or running."""


class JobConflict(Refused):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail, problem={"title": "Job id in use", "status": 409, "code": code, "detail": detail})


@dataclass(frozen=True)
class JobObjects:
    """The Helm release, the namespaces and the Job that one job id has now."""

    site: Site
    job_id: str
    release: StoredRelease | None
    namespaces: dict[str, JSON]
    """Those with this job's id on their label, and those with a name that this job would use."""
    job: JSON | None
    lacks_local_queue: bool

    @property
    def own_namespaces(self) -> list[JSON]:
        return [namespace for namespace in self.namespaces.values() if self.site.owns(namespace, self.job_id)]

    def require_runner_release(self) -> None:
        if self.release and self.release.chart != RUNNER_CHART:
            raise JobConflict(
                "release_taken",
                f"Helm release {self.job_id} in namespace {self.site.deployment} is of the chart "
                f"{self.release.chart!r}, and is not a job. Choose another job id.",
            )

    def require_subject(self, submission: Submission, stored_runner: JSON | None) -> None:
        """Refuse an id under which another subject has a job, in any state. Only deleting that job frees its id."""
        labelled = self.job or stored_runner or next(iter(self.own_namespaces), None)
        if labelled is None or self._is_of(labelled, submission.subject):
            return
        self._require_free_namespaces(submission)
        is_active = self.job is not None and not JOB.ending(self.job) and not submission.is_by_id
        raise JobConflict(
            "job_active" if is_active else "job_of_another",
            f"Job {self.job_id} {'has not finished' if is_active else 'exists'} in {self.site.deployment}, and is "
            "another subject's, who alone can resume or replace it. Choose another job id. If nobody needs that job "
            f"any more, an operator can free its id with: {delete_job_command(self.site.deployment, [self.job_id])}",
        )

    def step_for(self, submission: Submission, fingerprint: str | None = None) -> Step:
        """Decide what a submission has to do.

        Raises JobConflict if it must not go ahead. `fingerprint` is of the request, if that was only an id.
        """
        self.require_runner_release()
        self._require_free_namespaces(submission)
        release = self.release
        if self.job and not JOB.ending(self.job):
            return self._step_beside_live_job(self.job, fingerprint or submission.fingerprint)
        if release and release.is_pending and release.mark is None:
            uninstall = helm_command("uninstall", self.job_id, "--namespace", self.site.deployment)
            raise JobConflict(
                "job_active",
                f"Another tool is installing job {self.job_id}: its Helm release is {release.status}. If that tool "
                f"has died, run '{uninstall}' and submit again.",
            )
        return Step.RESUME if self.job or (release and release.is_deployed) else Step.LAUNCH

    def _step_beside_live_job(self, job: JSON, fingerprint: str) -> Step:
        release = self.release
        if release and release.fingerprint == fingerprint and not is_terminating(job):
            # Helm creates the LocalQueues last, so a run that was killed before them left a job that cannot work.
            # After an error it goes on to the other objects, so a failed release can lack any of them.
            is_half_made = release.status == "failed" or (self.lacks_local_queue and not release.is_deployed)
            return Step.LAUNCH if is_half_made else Step.NOTHING
        raise JobConflict(
            "job_active",
            f"Job {self.job_id} has not finished in {self.site.deployment}, and this is not a repeat of its "
            "submission. Wait for it to finish, delete it, or choose another job id.",
        )

    def _require_free_namespaces(self, submission: Submission) -> None:
        runner, sandbox = self.site.runner_namespace(self.job_id), self.site.sandbox_namespace(self.job_id)
        needed = (runner, sandbox) if submission.has_sandbox else (runner,)
        for name, namespace in self.namespaces.items():
            is_own = self.site.owns(namespace, self.job_id)
            if is_terminating(namespace) and (is_own or name in needed):
                raise JobConflict(
                    "namespace_terminating",
                    f"Job {self.job_id} cannot be submitted while {why_terminating(namespace)}. "
                    "Submit again when it is gone, or choose another job id.",
                )
            if name in needed and not is_own:
                raise JobConflict(
                    "namespace_taken",
                    f"Job {self.job_id} needs the namespace {name}, which {self._owner_of(namespace)}. "
                    "Choose another job id.",
                )
            if is_own and name not in (runner, sandbox):
                raise JobConflict(
                    "namespace_taken",
                    f"Job {self.job_id} already has the namespace {name}, under another prefix than "
                    f"{self.site.namespace_prefix!r}. Check kueue_namespace_prefix, or choose another job id.",
                )

    def _is_of(self, obj: JSON, subject: str) -> bool:
        """Whether an object of the job is this subject's. Namespaces and older Jobs have only the readable label."""
        labels, keys = labels_of(obj), self.site.labels
        if keys.submitter in labels:
            return labels[keys.submitter] == submitter_hash(subject)
        return labels.get(keys.created_by) == created_by(subject)

    def _owner_of(self, namespace: JSON) -> str:
        job_id, deployment = self.site.job_of(namespace)
        return f"belongs to job {job_id} of {deployment}" if job_id and deployment else "exists and is not a job's"
