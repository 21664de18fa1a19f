"""What a rollback leaves, in words for the person on call."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON
from ..._base.remedies import RESTORE_CONTROLLER, first_commands, open_queue, playbook
from ..._base.text import SEE_THE_FAILURE, cluster_heading, findings_section, section, wrapped
from ..._kueue.causes import Cause
from ..._live.work.services import TAKE_OUT
from ..._records.records import DeploymentRecord
from ..._records.toggle import external_submitter_finding, is_still_enrolling


@dataclass(frozen=True)
class LeftAfterRollback:
    """The work that a switched-off deployment still has, and the ways in which more can come."""

    record: DeploymentRecord
    waiting: int = 0
    running: int = 0
    held_queues: list[str] = field(default_factory=list)
    """The ClusterQueues that are held, and in which some of that work waits."""
    owner: str | None = None
    standing_namespaces: list[str] = field(default_factory=list)
    job_namespaces: list[str] = field(default_factory=list)
    sandbox_namespaces: list[str] = field(default_factory=list)
    cron_jobs: list[str] = field(default_factory=list)
    queued_services: dict[str, str] = field(default_factory=dict)
    """Each with the command that takes it out of Kueue."""
    deployments_still_on: list[str] = field(default_factory=list)
    controller_fault: str | None = None
    visibility_apis: list[str] = field(default_factory=list)


def describe_remains(remains: LeftAfterRollback) -> JSON:
    return {
        "waiting": remains.waiting,
        "running": remains.running,
        "controller_up": remains.controller_fault is None,
        "work": [finding.as_result() for finding in _work(remains)],
        "can_still_enrol": [finding.as_result() for finding in _can_still_enrol(remains)],
        "outage_blocks": [finding.as_result() for finding in _outage_blocks(remains)],
    }


def _work(remains: LeftAfterRollback) -> Iterator[Finding]:
    counts = f"{remains.waiting} waiting and {remains.running} running"
    if remains.controller_fault:
        yield Finding(
            Cause.CONTROLLER_DOWN.published,
            f"Kueue is down: {remains.controller_fault}. It last counted {counts}, and admits none until it is back.",
            RESTORE_CONTROLLER,
        )
    elif remains.held_queues:
        yield Finding(
            Cause.QUEUE_HELD.published,
            f"{counts}. What waits in {some_of(remains.held_queues, 3)} is not admitted, because of a hold.",
            "to let it start, end the hold",
            open_queue(",".join(remains.held_queues), remains.owner),
        )
    elif remains.waiting or remains.running:
        yield Finding(
            "work",
            f"{counts}. What waits is still admitted in turn.",
            f"wait for it with: {playbook('drain', remains.record.deployment)}",
        )


def _can_still_enrol(remains: LeftAfterRollback) -> Iterator[Finding]:
    if is_still_enrolling(remains.record):
        yield external_submitter_finding(remains.record.deployment)
    if remains.sandbox_namespaces:
        yield Finding(
            "enrolled_runners",
            f"Runners that were enrolled still queue their sandboxes, in {some_of(remains.sandbox_namespaces, 3)}.",
            "let those jobs finish, or remove them with gatehouse.kueue.delete_job",
        )
    if remains.standing_namespaces:
        cron_jobs = f", as CronJob {some_of(remains.cron_jobs, 3)} does" if remains.cron_jobs else ""
        yield Finding(
            "queue_label",
            f"In {some_of(remains.standing_namespaces, 3)}, work that names a queue itself still queues{cron_jobs}.",
            "remove the label kueue.x-k8s.io/queue-name from what is submitted there",
        )
    if remains.deployments_still_on:
        yield Finding(
            "admission_on",
            f"Admission is still on for {some_of(remains.deployments_still_on, 5)}, in the same queues.",
            f"if that is not wanted: {playbook('rollback', remains.deployments_still_on)}",
        )


def _outage_blocks(remains: LeftAfterRollback) -> Iterator[Finding]:
    next_step = (
        RESTORE_CONTROLLER if remains.controller_fault else "keep the controller running until that work has finished"
    )
    if remains.job_namespaces:
        yield Finding("job_pods", f"New Pods of enrolled jobs, in {some_of(remains.job_namespaces, 3)}.", next_step)
    if remains.standing_namespaces:
        yield Finding(
            "queued_work",
            f"Creating or changing work that names a queue, in {some_of(remains.standing_namespaces, 3)}.",
            next_step,
        )
    if remains.queued_services:
        yield Finding(
            "queued_services",
            f"Replacing the Pods of {some_of([*remains.queued_services], 3)}, which has Kueue's queue label.",
            f"{next_step if remains.controller_fault else 'keep the controller running'}; or {TAKE_OUT}",
            first_commands(remains.queued_services.values()),
        )
    if remains.visibility_apis:
        yield Finding(
            "namespace_deletion",
            f"Deleting any namespace in the cluster, through APIService {some_of(remains.visibility_apis)}.",
            RESTORE_CONTROLLER if remains.controller_fault else "keep the controller running while Kueue is installed",
        )


_REMAINS = {
    "work": "What remains",
    "can_still_enrol": "What can still enrol new work",
    "outage_blocks": "What an outage of Kueue still blocks",
}


def proof_lines(proof: JSON | None) -> list[str]:
    """What the API server showed, and what it could not. A proof that holds is expected."""
    if not proof or not proof["namespace_count"]:
        return []
    outcome = "queues" if proof["expected"] == "queues" else "passes Kueue"
    witnesses = {"by_dry_run": "A dry run shows", "by_configuration": "The webhooks and the switch show"}
    shown = [
        f"{witness} that a new Job {outcome} in {len(proof[key])} of {proof['namespace_count']} standing namespaces: "
        f"{some_of(proof[key], 3)}."
        for key, witness in witnesses.items()
        if proof[key]
    ]
    return section("Proof", shown) + section("Unproven", proof["unproven"])


def enroll_result(toggle: JSON) -> JSON:
    """Build what enroll publishes for a host. `toggle` is the result of applying the toggle, which may have failed."""
    return {
        "succeeded": not toggle.get("failed"),
        "cluster": toggle.get("cluster"),
        "admission_enabled": toggle.get("admission_enabled"),
        "proof": toggle.get("proof"),
        "failure": toggle.get("msg") if toggle.get("failed") else None,
    }


def enroll_lines(result: JSON, check_mode: bool) -> list[str]:
    state = "on" if result["admission_enabled"] else "off"
    headline = f"Admission {'would be' if check_mode else 'is'} {state}."
    return [cluster_heading(result["cluster"]), headline, *proof_lines(result["proof"])]


def rollback_result(toggle: JSON, remains: JSON | None, failure: str | None) -> JSON:
    """Build what rollback publishes for a host.

    `toggle` is the result of switching off, which may have failed or never have run.
    """
    rollback = toggle.get("rollback")
    still_enrolling = bool(toggle.get("still_enrolling"))
    if still_enrolling and not failure:
        failure = f"still_enrolling: {external_submitter_finding(toggle['deployment'])}"
    return {
        "succeeded": failure is None,
        "cluster": toggle.get("cluster"),
        "admission_enabled": False if rollback and not toggle.get("failed") else None,
        "rollback_id": rollback and rollback["id"],
        "rollback": rollback,
        "still_enrolling": still_enrolling,
        "proof": toggle.get("proof"),
        "remains": remains,
        "failure": failure,
    }


def rollback_lines(result: JSON, check_mode: bool) -> list[str]:
    return [cluster_heading(result["cluster"]), *_rollback_outcome(result, check_mode=check_mode)]


def _rollback_outcome(result: JSON, *, check_mode: bool) -> list[str]:
    rollback, remains = result["rollback"], result["remains"]
    if rollback is None:
        return ["NOT ROLLED BACK. Admission may still be on."]
    if result["admission_enabled"] is None:
        return [f"NOT PROVEN. The rollback {rollback['id']} is recorded, but new work may queue.", SEE_THE_FAILURE]
    if check_mode:
        lines = ["Check mode: nothing was written. A rollback would leave this."]
    else:
        lines = wrapped(f"Admission is OFF since {rollback['at']} ({rollback['reason']}).")
        lines += wrapped(f"To switch it on again: -e kueue_resume_after_rollback={rollback['id']}")
        lines += proof_lines(result["proof"])
    if remains is None:
        return [*lines, "", "What remains is unknown."]
    for key, title in _REMAINS.items():
        lines += findings_section(title, remains[key]) or section(title, ["Nothing."])
    return lines
