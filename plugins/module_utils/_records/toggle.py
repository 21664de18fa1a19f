"""How a deployment's record moves between on, off and rolled back. Each `at` is the time by the cluster's clock."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from .._base import remedies
from .._base.errors import Refused, raise_faults, some_of
from .._base.finding import Finding
from .._base.names import name_faults
from .names import label_domain_faults, namespace_prefix_faults
from .records import DeploymentRecord, Rollback


@dataclass(frozen=True)
class DeploymentSettings:
    """The settings of a deployment that its record keeps. None leaves one as it is stored."""

    deployment: str
    namespace_prefix: str | None = None
    label_domain: str | None = None
    local_queue: str | None = None
    external_submitter: bool | None = None

    def __post_init__(self) -> None:
        checks = {
            "deployment": name_faults,
            "namespace_prefix": namespace_prefix_faults,
            "label_domain": label_domain_faults,
            "local_queue": name_faults,
        }
        raise_faults(*(check(name, vars(self)[name]) for name, check in checks.items() if vars(self)[name] is not None))

    def laid_over(self, record: DeploymentRecord | None) -> DeploymentRecord:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return replace(record or DeploymentRecord(self.deployment), **given)


def new_rollback_id() -> str:
    return f"rb-{secrets.token_hex(4)}"


def rolled_back_message(deployment: str, rollback: Rollback) -> str:
    return (
        f"The deployment {deployment} was rolled back at {rollback.at} ({rollback.reason}), and stays off. "
        f"When that is dealt with, run rollout or enroll with: -e kueue_resume_after_rollback={rollback.id}"
    )


def rolled_back(deployment: str, rollback: Rollback) -> Refused:
    return Refused(rolled_back_message(deployment, rollback), rollback_id=rollback.id)


def _require_id(record: DeploymentRecord, resume_ids: Collection[str]) -> None:
    if record.rollback and record.rollback.id not in resume_ids:
        raise rolled_back(record.deployment, record.rollback)


def resuming(record: DeploymentRecord, resume_ids: Collection[str]) -> DeploymentRecord:
    """Note that a run is on its way to lift the rollback, so that another rollback has something to take back."""
    _require_id(record, resume_ids)
    return replace(record, resuming=record.rollback is not None)


def switched_on(record: DeploymentRecord, reason: str, resume_ids: Collection[str], at: str) -> DeploymentRecord:
    _require_id(record, resume_ids)
    if record.admission_enabled:
        return record
    resumed = record.rollback.id if record.rollback else record.resumed_rollback_id
    lifted = replace(record, rollback=None, resumed_rollback_id=resumed, resuming=False, off_since="")
    return replace(lifted, admission_enabled=True, changed_at=at, reason=reason)


def switched_off(record: DeploymentRecord, reason: str, at: str) -> DeploymentRecord:
    """The record with admission off. After a rollback, admission stays off until someone passes that rollback's id."""
    if record.changed_at and not record.admission_enabled:
        return record
    return replace(record, admission_enabled=False, changed_at=at, reason=reason)


def after_rollback(
    record: DeploymentRecord, reason: str, proposed_id: str | None, at: str, *, external_submitter_off: bool
) -> DeploymentRecord:
    """The rolled-back record. A repeat keeps the id, unless a run is about to use it: only a new id stops that run."""
    if record.rollback and not record.resuming:
        confirmed = record.rollback.external_submitter_off or external_submitter_off
        rollback = replace(record.rollback, external_submitter_off=confirmed)
        return replace(record, admission_enabled=False, rollback=rollback)
    # An id that was resumed before may still sit in a job template, where it would undo this rollback at once.
    spent = record.rollback.id if record.rollback else record.resumed_rollback_id
    is_fresh = proposed_id not in (spent, record.resumed_rollback_id)
    rollback_id = proposed_id if proposed_id and is_fresh else new_rollback_id()
    rollback = Rollback(rollback_id, at, reason, external_submitter_off)
    renewed = replace(
        record, rollback=rollback, resumed_rollback_id=spent, resuming=False, off_since=off_since(record) or ""
    )
    return replace(renewed, admission_enabled=False, changed_at=rollback.at, reason=reason)


def off_since(record: DeploymentRecord | None) -> str | None:
    """Return the time since which admission has been off, or None if it is on or was never switched."""
    return None if record is None or record.admission_enabled else record.off_since or record.changed_at


def is_still_enrolling(record: DeploymentRecord) -> bool:
    """Whether a rolled-back deployment's external submitter may still be switched on."""
    return record.external_submitter and record.rollback is not None and not record.rollback.external_submitter_off


def admission_finding(deployments: Sequence[str]) -> Finding:
    return Finding(
        "admission_on",
        f"Admission is on for {some_of(deployments)}, so new work still queues.",
        "roll back",
        remedies.playbook("rollback", deployments),
    )


def external_submitter_finding(deployment: str) -> Finding:
    return Finding(
        "still_enrolling",
        f"The external submitter of {deployment} has a switch of its own, and enrols new jobs until that is off.",
        "turn it off, then run the rollback again with -e kueue_confirm_external_submitter_off=true",
    )
