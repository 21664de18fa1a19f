"""Sum up pieces of work as findings, in words for the person on call."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ..._base import remedies
from ..._base.errors import some_of
from ..._base.finding import Finding, Severity
from ..._base.objects import grouped, now, seconds_since
from ..._base.remedies import IDS_IN_A_COMMAND, RESTORE_CONTROLLER, delete_job_command, first_commands
from ..._kueue.causes import PATIENCE_SECONDS, Cause
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import JOB, POD
from ..._records.records import DeploymentRecord
from ..._records.toggle import admission_finding, external_submitter_finding, is_still_enrolling
from .services import TAKE_OUT, way_out_of_kueue
from .work import RUNNING, Work

_NAMED = 5
_SERVICE, _IN_USE = "service", "in use"
# Deleting the service does not clear these.
_ON_THE_WAY_OUT = (Cause.EVICTING, Cause.EVICTION_STUCK, Cause.FINALIZER)


def cause_findings(work: Iterable[Work]) -> Iterator[Finding]:
    """One finding for each cause and reason, in the words of its first piece of work."""
    for first, *others in grouped(work, lambda each: each.diagnosis).values():
        if first.finding:
            alike = f" Likewise {named(others)}." if others else ""
            yield first.finding._replace(what=f"{first}: {first.finding.what}{alike}")
        else:
            yield Finding(RUNNING, f"Running: {named([first, *others])}.", "let it finish", severity=Severity.NOTE)


def live_jobs(work: Iterable[Work]) -> set[tuple[str, str]]:
    """The deployment and id of each job whose runner has not ended."""
    return {job for each in work if (job := job_of(each)) and (each.job.kind, each.job.name) == (JOB.kind, job[1])}


def job_of(work: Work) -> tuple[str, str] | None:
    """The deployment and id of the job in whose namespaces it is."""
    return (work.namespace.deployments[0], work.namespace.job_id) if work.namespace.job_id else None


def remaining_findings(work: Sequence[Work]) -> list[Finding]:
    """Why work is still there, and how to be rid of it: one finding for each state. What needs a person comes first."""

    def state_of(each: Work) -> str:
        if not each.is_service or each.cause in _ON_THE_WAY_OUT:
            return each.state
        if job_of(each) not in live:
            return _SERVICE
        return each.state if each.finding and each.finding.needs_someone and not each.is_idle else _IN_USE

    live = live_jobs(work)
    by_state, findings = grouped(work, state_of), []
    if services := by_state.pop(_SERVICE, None):
        what = f"Services, which never end by themselves: {named(services)}."
        findings.append(Finding(_SERVICE, what, _way_out(services)))
    if in_use := by_state.pop(_IN_USE, None):
        what = f"Sandboxes of jobs that have not ended: {named(in_use)}."
        findings.append(Finding(_SERVICE, what, "wait for the runner, which removes them", severity=Severity.NOTE))
    for state, pieces in by_state.items():
        causes = [*cause_findings(pieces)]
        steps = [
            *dict.fromkeys(each.step for each in causes),
            *([] if pieces[0].cause is Cause.FINALIZER else [deletion(pieces)]),
        ]
        severity = min((each.severity for each in causes), key=[*Severity].index)
        findings.append(Finding(state, " ".join(each.what for each in causes), " ; or ".join(steps), severity=severity))
    return sorted(findings, key=lambda finding: not finding.needs_someone)


def source_findings(records: Collection[DeploymentRecord], work: Sequence[Work]) -> Iterator[Finding]:
    """What may be feeding the queues of these deployments."""
    if still_on := [record.deployment for record in records if record.admission_enabled]:
        yield admission_finding(still_on)
    for record in filter(is_still_enrolling, records):
        yield external_submitter_finding(record.deployment)
    yield from newer_findings(records, work)


def newer_findings(records: Collection[DeploymentRecord], work: Iterable[Work]) -> Iterator[Finding]:
    rolled_back_at = {record.deployment: record.rollback.at for record in records if record.rollback}
    newer = [
        each
        for each in work
        if any(each.job.created > rolled_back_at[name] for name in rolled_back_at.keys() & each.namespace.deployments)
    ]
    if newer:
        yield Finding(
            "newer_than_rollback",
            f"Created after the rollback, so something still sends work to the queues: {named(newer)}.",
            "look for an enrolled runner that starts sandboxes, an external submitter, or a CronJob or pipeline "
            "that sets kueue.x-k8s.io/queue-name",
        )


def controller_finding(fault: str | None) -> Finding:
    what = f"Kueue's controller is down ({fault}), so nothing is admitted and no quota comes back."
    return Finding(Cause.CONTROLLER_DOWN.published, what, RESTORE_CONTROLLER)


def missing_queue_finding(name: str) -> Finding:
    return Finding("queue_missing", f"ClusterQueue {name} does not exist.", remedies.REINSTALL)


def named(work: Iterable[Work]) -> str:
    return some_of([*dict.fromkeys(map(str, work))], _NAMED)


def deletion(work: Iterable[Work]) -> str:
    """The step that deletes this work: a runner's through delete_job, and any other with the playbook jobs."""
    commands, is_cut = [], False
    by_way = grouped(work, lambda each: (each.namespace.job_id is not None, each.namespace.deployment))
    for (is_submitted, deployment), pieces in by_way.items():
        ids = [*dict.fromkeys(each.namespace.job_id or each.job.id for each in pieces)]
        if is_submitted and deployment:
            commands.append(delete_job_command(deployment, ids))
            is_cut |= len(ids) > IDS_IN_A_COMMAND
        else:
            commands.append(remedies.jobs_command("delete", ids, deployment))
            is_cut |= len(ids) > remedies.JOBS_AT_MOST
    return f"delete it with: {first_commands(commands, is_cut=is_cut)}"


def _way_out(services: Sequence[Work]) -> str:
    """The step that takes these services out of Kueue, and deletes only those for which that cannot be done."""
    commands = [(each, way_out_of_kueue(each)) for each in services]
    steps = []
    if keeping := [command for _service, command in commands if command]:
        steps.append(f"{TAKE_OUT}: {first_commands(keeping)}")
    if others := [each for each, command in commands if not command]:
        steps.append(deletion(others))
    return " ; for any other, ".join(steps)


def kept_by_finalizer(pod: GenericJob) -> Finding:
    """The finding for a deleted Pod that Kueue's finalizer keeps.

    It is a fault only once it has lasted, since every Pod of Kueue's passes through this.
    """
    why = "It was deleted, but Kueue's finalizer keeps it until its Pod group ends."
    step = "delete the group's other Pods and its Workload, and Kueue lets go. The Workload shows in"
    finding = Cause.FINALIZER.because(why, step, remedies.listing("workloads", pod.namespace))
    if pod.source[0] == POD.kind:
        command = remedies.jobs_command("delete", [pod.id], None)
        finding = Cause.FINALIZER.because(why, "delete the whole group, and Kueue lets go", command)
    has_lasted = seconds_since(pod.finalizing_since or now()) > PATIENCE_SECONDS
    return finding if has_lasted else finding._replace(severity=Severity.WARNING)
