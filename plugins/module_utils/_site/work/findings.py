"""Why work is still there, and the command that would clear it, in words for the person on call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ..._base.errors import some_of
from ..._base.finding import Finding
from .. import remedies
from ..gated_mark import GATE
from ..records import DeploymentRecord
from ..remedies import IDS_IN_A_COMMAND, RESTORE_CONTROLLER, delete_job_command
from ..toggle import admission_finding, external_submitter_finding, is_still_enrolling
from .managed_work import Remaining, State

_NAMED = 5
_COMMANDS = 3
# For each state: what it means, and what can be done instead of deleting the work.
_EXPLANATIONS = {
    State.QUEUE_HELD: ("Waiting in a queue that is held", "open the queue with gatehouse.kueue.queue_hold"),
    State.QUEUE_MISSING: ("Waiting in a queue that does not exist", "create that LocalQueue or ClusterQueue again"),
    State.QUEUE_INACTIVE: ("Waiting in a queue that is not active", "run gatehouse.kueue.doctor to see what it lacks"),
    State.EXCEEDS_BUDGET: (
        "Asking for more than the whole budget of any flavor that suits it",
        "raise kueue_queues and run the budgets playbook",
    ),
    State.NO_MATCHING_FLAVOR: (
        "Suiting none of the queue's flavors",
        "correct the flavor in kueue_queues and roll that out",
    ),
    State.NOT_ENROLLED: (
        "Waiting in a namespace without the admission labels, which Kueue ignores",
        "put the labels back",
    ),
    State.NO_WORKLOAD: (
        "Without a Workload, so in no queue",
        "create the priority class that it names, if that is missing",
    ),
    State.DEACTIVATED: ("Deactivated, so never admitted", "set spec.active to true on its Workload"),
    State.GATED: ("Gated, so not yet in its queue", "have its owner remove kueue.x-k8s.io/admission-gated-by"),
    State.EVICTING: ("Evicted, yet still holding quota", "wait for its Pods to end, if it has any"),
    State.AWAITING_APPROVAL: (
        "Holding quota until its start is approved",
        "dispatch it with gatehouse.kueue.gated_job",
    ),
    State.AWAITING_CHECKS: ("Holding quota, and waiting for admission checks", "wait for the checks to pass"),
    State.WAITING: ("Waiting for quota", "wait for its turn"),
    State.RUNNING: ("Running", "let it finish"),
}
ENDS_BY_ITSELF = (State.AWAITING_CHECKS, State.WAITING, State.RUNNING)
# For work that gated_job dispatched: how its owner lets it start.
_GATED_JOB_ARGUMENTS = {
    State.GATED: "state=open",
    State.AWAITING_APPROVAL: "state=open",
    State.DEACTIVATED: "state=open held=false",
}
_STUCK_ON_THE_WAY_OUT = (State.EVICTING, State.FINALIZER)


def work_findings(work: Sequence[Remaining]) -> Iterator[Finding]:
    """Each piece of work is in one finding. What needs a person comes first."""
    by_state: dict[State, list[Remaining]] = defaultdict(list)
    services: list[Remaining] = []
    for each in work:
        (services if each.is_service and each.state not in _STUCK_ON_THE_WAY_OUT else by_state[each.state]).append(each)
    if services:
        yield Finding("service", f"Services, which never end by themselves: {_named(services)}.", _deletion(services))
    if stuck := by_state[State.FINALIZER]:
        yield Finding(
            State.FINALIZER.value,
            f"Deleted, but kept by Kueue's finalizer until their Pod group ends: {_named(stuck)}.",
            "delete the group's other Pods and its Workload (kubectl get workloads --namespace "
            f"{stuck[0].subject.namespace}), and Kueue lets go",
        )
    for state, (meaning, remedy) in _EXPLANATIONS.items():
        if found := by_state[state]:
            step = _dispatch(found, _GATED_JOB_ARGUMENTS.get(state)) or f"{remedy},"
            yield Finding(state.value, f"{meaning}: {_named(found)}.", f"{step} or {_deletion(found)}")


def source_findings(records: Collection[DeploymentRecord], work: Sequence[Remaining]) -> Iterator[Finding]:
    """What may be feeding the queues of these deployments."""
    if still_on := [record.deployment for record in records if record.admission_enabled]:
        yield admission_finding(still_on)
    for record in filter(is_still_enrolling, records):
        yield external_submitter_finding(record.deployment)
    rolled_back_at = {record.deployment: record.rollback.at for record in records if record.rollback}
    newer = [
        each
        for each in work
        if any(each.subject.created > rolled_back_at[name] for name in rolled_back_at.keys() & each.place.deployments)
    ]
    if newer:
        yield Finding(
            "newer_than_rollback",
            f"Created after the rollback, so something still sends work to the queues: {_named(newer)}.",
            "look for an enrolled runner that starts sandboxes, an external submitter, or a CronJob or pipeline "
            "that sets kueue.x-k8s.io/queue-name",
        )


def stray_findings(work: Sequence[Remaining], our_queues: Collection[str]) -> Iterator[Finding]:
    if strays := [each for each in work if each.cluster_queue in our_queues and not each.place.deployments]:
        yield Finding(
            "unknown_deployment",
            f"In the shared queues, but of no known deployment, so only a drain of the cluster waits for it: "
            f"{_named(strays)}.",
            f"ask whoever runs that namespace, or {_deletion(strays)}",
        )


def controller_finding(fault: str | None) -> Finding:
    what = f"Kueue's controller is down ({fault}), so nothing is admitted and no quota comes back."
    return Finding("controller_down", what, RESTORE_CONTROLLER)


def _named(work: Sequence[Remaining]) -> str:
    return some_of([*dict.fromkeys(map(str, work))], _NAMED)


def _dispatch(work: Sequence[Remaining], arguments: str | None) -> str | None:
    ours = [each.subject for each in work if each.workload and GATE in each.workload.gates]
    if not (arguments and ours):
        return None
    commands = [remedies.gated_job(each.kind, each.name, each.namespace, arguments) for each in ours[:_COMMANDS]]
    return f"let it start with: {' ; '.join(commands)} ;" + (" and see to the rest," if work[len(commands) :] else "")


def _deletion(work: Sequence[Remaining]) -> str:
    job_ids: dict[str, dict[str, None]] = defaultdict(dict)
    by_hand: dict[str, None] = {}
    for each in work:
        kind, name = each.subject.source
        if each.place.job_id:
            job_ids[each.place.deployments[0]][each.place.job_id] = None
        else:
            by_hand[f"kubectl delete {kind.lower()} {name} --namespace {each.subject.namespace}"] = None
    commands = [*(delete_job_command(deployment, [*ids]) for deployment, ids in job_ids.items()), *by_hand]
    is_cut = len(commands) > _COMMANDS or any(len(ids) > IDS_IN_A_COMMAND for ids in job_ids.values())
    return f"delete it with: {' ; '.join(commands[:_COMMANDS])}" + (" ; and likewise the rest" if is_cut else "")
