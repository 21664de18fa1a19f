"""The submission guard's rules: which Jobs count, and what follows from the count."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import raise_faults
from ..._base.names import APP_NAME_LABEL, COMPONENT_LABEL
from ..._base.objects import JSON, namespace_of
from ..._kueue.kinds import JOB
from ..._records.names import created_by, submitter_hash
from ..job_names import Site

EVENT = "hawk_submission_guard"
DEFAULT_LIMIT = 128


@dataclass(frozen=True)
class GuardRequest:
    """One user's wish to submit one more job."""

    site: Site
    subject: str
    limit: int
    force: bool
    replaced_namespace: str | None = None
    """The namespace of the job being submitted. A Job there is replaced or is the same one, so it adds nothing."""

    def __post_init__(self) -> None:
        raise_faults(
            subject_faults("subject", self.subject),
            [] if self.limit > 0 else [f"limit is {self.limit}. Use 1 or more."],
        )

    @property
    def selectors(self) -> list[dict[str, str | bool]]:
        """The label selectors for the user's Jobs: by the hashed label, and for older ones by the readable label."""
        keys = self.site.labels
        runner: dict[str, str | bool] = {APP_NAME_LABEL: self.site.app_name, COMPONENT_LABEL: "runner"}
        return [
            runner | {keys.deployment: self.site.deployment, keys.submitter: submitter_hash(self.subject)},
            runner | {keys.submitter: False, keys.created_by: created_by(self.subject)},
        ]

    def counts(self, job: JSON) -> bool:
        """Whether a Job that one of the selectors found is outstanding in this deployment."""
        if JOB.ending(job) or namespace_of(job) == self.replaced_namespace:
            return False
        return self.site.has_runner(job)

    def rejects(self, observed: int) -> bool:
        return observed >= self.limit and not self.force


def decide(request: GuardRequest, observed: int) -> JSON:
    """The guard's result. It never holds the subject."""
    if request.force:
        decision = "forced"
    elif request.rejects(observed):
        decision = "rejected"
    else:
        decision = "accepted"
    result: JSON = {"decision": decision, "observed_count": observed, "limit": request.limit}
    if decision != "accepted":
        result["event"] = {
            "event": EVENT,
            "decision": decision,
            "deployment": request.site.deployment,
            "limit": request.limit,
            "observed": observed,
        }
    if decision == "rejected":
        result["problem"] = {
            "title": "Outstanding job limit reached",
            "status": 429,
            "code": "outstanding_job_limit",
            "detail": (
                f"This user has {observed} outstanding job(s) in {request.site.deployment}, and the limit is "
                f"{request.limit}. Wait for one to finish, delete one, or submit with force."
            ),
            "observed_count": observed,
            "limit": request.limit,
        }
    return result


def count_unavailable(cause: str) -> JSON:
    return {
        "title": "Submission count unavailable",
        "status": 503,
        "detail": f"The outstanding jobs could not be counted, so nothing is accepted. {cause}",
    }


def subject_faults(variable: str, subject: str) -> list[str]:
    if not subject.strip():
        return [f"{variable} is empty. Give the identity of the user who submits."]
    try:
        subject.encode()
    except UnicodeEncodeError:
        return [f"{variable} is not valid Unicode text. Give it in UTF-8."]
    return []
