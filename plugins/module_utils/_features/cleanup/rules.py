"""Which jobs may be removed, and when."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from ..._base.checks import MOST_NAMESPACES
from ..._base.errors import raise_faults
from ..._base.objects import JSON, condition_of, dig
from ..._hawk.job_names import job_id_faults
from ..._kueue.kinds import FAILED, JOB, SUCCEEDED

DEFAULT_GRACE_SECONDS = 3600


def parse_job_ids(given: Sequence[str], variable: str) -> list[str]:
    if not 0 < len(given) <= MOST_NAMESPACES:
        raise_faults([f"{variable} has {len(given)} ids. Give from 1 to {MOST_NAMESPACES} exact job ids."])
    ids = [*dict.fromkeys(given)]
    raise_faults(*(_id_faults(job_id, variable) for job_id in ids))
    return ids


def _id_faults(job_id: str, variable: str) -> list[str]:
    if set(job_id) & set("*?[]^$|"):
        return [f"{variable} holds {job_id!r}, which looks like a pattern. Give each job's exact id."]
    return job_id_faults(f"An id in {variable}", job_id)


def ended_at(job: JSON) -> datetime | None:
    """When a Job ended, or None if it has not."""
    if not (ending := JOB.ending(job)):
        return None
    moment = condition_of(job, "Complete" if ending == SUCCEEDED else FAILED).get("lastTransitionTime")
    return datetime.fromisoformat(moment) if moment else datetime.now(UTC)


def latest_end(stored_job: JSON | None, installed_at: datetime, missed_at: datetime) -> datetime:
    """The latest moment at which a Job can have ended that is gone and that nobody saw end.

    Kubernetes deletes a Job with `ttlSecondsAfterFinished` that long after its end.
    """
    kept = timedelta(seconds=dig(stored_job, "spec", "ttlSecondsAfterFinished", default=0))
    return max(installed_at, missed_at - kept)


def is_due(idle_from: datetime, grace_seconds: int, *, is_pending: bool) -> bool:
    """Whether the grace period of an idle release is over.

    A pending release may be an install that has yet to create its Job, so a short grace period is not for it.
    """
    seconds = max(grace_seconds, DEFAULT_GRACE_SECONDS) if is_pending else grace_seconds
    return idle_from + timedelta(seconds=seconds) <= datetime.now(UTC)
