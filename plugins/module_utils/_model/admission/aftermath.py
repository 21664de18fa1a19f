"""What a rollback leaves, in words for the person on call."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._errors import some_of
from ..._json import JSON
from ..incidents import findings
from ..incidents.findings import RESTORE_CONTROLLER
from ..records import DeploymentRecord
from .toggle import is_still_enrolling


@dataclass(frozen=True)
class Remains:
    record: DeploymentRecord
    waiting: int = 0
    running: int = 0
    standing_namespaces: list[str] = field(default_factory=list)
    job_namespaces: list[str] = field(default_factory=list)
    sandbox_namespaces: list[str] = field(default_factory=list)
    cron_jobs: list[str] = field(default_factory=list)
    deployments_still_on: list[str] = field(default_factory=list)
    controller_fault: str | None = None
    visibility_apis: list[str] = field(default_factory=list)


def describe_remains(remains: Remains) -> JSON:
    return {
        "waiting": remains.waiting,
        "running": remains.running,
        "controller_up": remains.controller_fault is None,
        "work": [*_work(remains)],
        "can_still_enrol": [*_can_still_enrol(remains)],
        "outage_blocks": [*_outage_blocks(remains)],
    }


def external_submitter_finding(deployment: str) -> JSON:
    finding = findings.external_submitter_finding(deployment)
    return _finding(finding.what, finding.next)


def _finding(what: str, next_step: str) -> JSON:
    return {"what": what, "next": next_step}


def _work(remains: Remains) -> Iterator[JSON]:
    counts = f"{remains.waiting} waiting and {remains.running} running"
    if remains.controller_fault:
        yield _finding(
            f"Kueue is down: {remains.controller_fault}. It last counted {counts}, and admits none until it is back.",
            RESTORE_CONTROLLER,
        )
    elif remains.waiting or remains.running:
        yield _finding(
            f"{counts}. What waits is still admitted in turn.",
            f"wait for it with: ansible-playbook gatehouse.kueue.drain --limit {remains.record.deployment}",
        )


def _can_still_enrol(remains: Remains) -> Iterator[JSON]:
    if is_still_enrolling(remains.record):
        yield external_submitter_finding(remains.record.deployment)
    if remains.sandbox_namespaces:
        yield _finding(
            f"Runners that were enrolled still queue their sandboxes, in {some_of(remains.sandbox_namespaces, 3)}.",
            "let those jobs finish, or remove them with gatehouse.kueue.delete_job",
        )
    if remains.standing_namespaces:
        cron_jobs = f", as CronJob {some_of(remains.cron_jobs, 3)} does" if remains.cron_jobs else ""
        yield _finding(
            f"In {some_of(remains.standing_namespaces, 3)}, work that names a queue itself still queues{cron_jobs}.",
            "remove the label kueue.x-k8s.io/queue-name from what is submitted there",
        )
    if remains.deployments_still_on:
        yield _finding(
            f"Admission is still on for {some_of(remains.deployments_still_on, 5)}, in the same queues.",
            f"if that is not wanted, run the rollback with --limit {','.join(remains.deployments_still_on)}",
        )


def _outage_blocks(remains: Remains) -> Iterator[JSON]:
    next_step = (
        RESTORE_CONTROLLER if remains.controller_fault else "keep the controller running until that work has finished"
    )
    if remains.job_namespaces:
        yield _finding(f"New Pods of enrolled jobs, in {some_of(remains.job_namespaces, 3)}.", next_step)
    if remains.standing_namespaces:
        yield _finding(
            f"Creating or changing work that names a queue, in {some_of(remains.standing_namespaces, 3)}.", next_step
        )
    if remains.visibility_apis:
        yield _finding(
            f"Deleting any namespace in the cluster, through APIService {some_of(remains.visibility_apis)}.",
            RESTORE_CONTROLLER if remains.controller_fault else "keep the controller running while Kueue is installed",
        )
