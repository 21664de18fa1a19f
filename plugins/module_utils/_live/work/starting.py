"""Follow admitted work to its Pods: why they do not run, and whether they have had their time."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..._base import remedies
from ..._base.amounts import above_zero
from ..._base.errors import some_of
from ..._base.finding import Finding, Severity
from ..._base.objects import JSON, condition_of, dig, is_terminating, name_of, namespace_of, seconds_since, uid_of
from ..._base.remedies import WITH_JOBS
from ..._base.resources import WORKLOAD
from ..._base.text import duration
from ..._kueue.causes import PATIENCE_SECONDS, Cause
from ..._kueue.jobs import is_unschedulable, own_obstacle, schedulers_words
from ..._kueue.kinds import FAILED, KINDS, POD, SUCCEEDED, scheduling_gates
from ..._kueue.labels import ADMISSION_GATE
from ..._kueue.pods.charge import pod_requests
from ..._kueue.pods.containers import last_end, pod_trouble
from ..._kueue.pods.nodes import describe_obstacles
from ..._kueue.pods.pod_spec import PodSpec
from ..._kueue.workloads import WAITING_FOR_REPLACEMENTS, Workload
from ..queues import NOTICE_SECONDS, read_again
from .related import JOB_UID_OF_POD
from .snapshot import NODES, Snapshot
from .steps import deletion_command, job_command, nudge_command
from .warning_events import event_time

# Enough to pull a large image, and longer than a Job waits between two tries.
START_SECONDS = 600
# Enough for an autoscaler to add a GPU node.
NODE_SECONDS = 900
REPLACE_OR_END = "create the replacements, or end the group"
_MEND = f"mend that, or free the quota by deleting it {WITH_JOBS}"
_IS_MISSING = re.compile(r'"[^"]+" (not found|is being deleted)')


def start_finding(snapshot: Snapshot, workload: Workload, pods: Collection[JSON]) -> Finding | None:
    """Say why admitted work does not run, or return None if it does.

    `pods` are all of its Pods, also those that have ended or are being deleted.
    """
    live = [pod for pod in pods if not (POD.ending(pod) or is_terminating(pod))]
    findings = [_failed_group(workload, pods, live), *(_of_pod(snapshot, pod) for pod in live)]
    if len(live) + sum(POD.ending(pod) == SUCCEEDED for pod in pods) < workload.pod_count:
        findings.append(_missing_pods(snapshot, workload, pods, live))
    return max(filter(None, findings), key=lambda finding: finding.needs_someone, default=None)


def _of_pod(snapshot: Snapshot, pod: JSON) -> Finding | None:
    if obstacle := own_obstacle(pod):
        why = f"No node is tried for Pod {name_of(pod)}. The scheduler says: {obstacle}."
        return _judged(why, "Unschedulable", _placed_since(pod), has_failed=bool(_IS_MISSING.search(obstacle)))
    if is_unschedulable(pod):
        return _unschedulable(snapshot, pod)
    if (trouble := pod_trouble(pod)) is None:
        return None
    why = f"Pod {name_of(pod)} {trouble.words.rstrip('.')}."
    if not trouble.is_failure and (event := snapshot.warning_events.latest(namespace_of(pod), uid_of(pod))):
        why += f" {event_words(event)}"
    return _judged(why, trouble.reason, _placed_since(pod), has_failed=trouble.is_failure)


def _placed_since(pod: JSON) -> str:
    """Since when it has a node, or has had none."""
    return str(condition_of(pod, "PodScheduled").get("lastTransitionTime") or pod["metadata"]["creationTimestamp"])


def _unschedulable(snapshot: Snapshot, pod: JSON) -> Finding:
    spec, supply = PodSpec.from_json(pod["spec"]), snapshot.if_allowed(NODES, lambda: snapshot.supply)
    asked = (above_zero(pod_requests(spec)), spec.placement)
    suited = supply and supply.suited_to([asked])
    if supply and suited and not (suited.nodes or suited.pools or suited.has_other_autoscaler):
        obstacles = describe_obstacles(supply, *asked) or "the cluster has no node"
        why = f"It is admitted and holds quota, but no node can ever take Pod {name_of(pod)}: {obstacles}."
        step = "add a node or a NodePool that suits it, or submit it again with other requests or placement"
        return Cause.NO_SUITABLE_NODE.because(why, step)
    waited = seconds_since(_placed_since(pod))
    said = f"The scheduler says: {schedulers_words(pod)}"
    if waited > NODE_SECONDS:
        why = f"It is admitted, and Pod {name_of(pod)} has waited {duration(waited)} for a node. {said}"
        return Cause.NO_NODE_CAME.because(why, "add a node that suits it, or lower the quota to what the nodes hold")
    why = f"It is admitted, and Pod {name_of(pod)} waits for a node. {said}"
    return Cause.WAITING_FOR_NODE.because(why, "wait for a node to have room, or add one")


def _failed_group(workload: Workload, pods: Collection[JSON], live: Collection[JSON]) -> Finding | None:
    """The finding for a Pod group with failed members.

    Kueue keeps a Pod group's quota for replacements, which nothing makes for bare Pods.
    """
    failed = [pod for pod in pods if POD.ending(pod) == FAILED and not is_terminating(pod)]
    since = workload.lacks_replacements_since
    if not (since and failed and workload.owner.kind == POD.kind and (trouble := pod_trouble(failed[0]))):
        return None
    why = (
        f"Its Pod group waits for replacements of {some_of([*map(name_of, failed)], 3)}. "
        f"Pod {name_of(failed[0])} {trouble.words.rstrip('.')}."
    )
    found = _judged(why, WAITING_FOR_REPLACEMENTS, since, has_failed=not live)
    return found._replace(next=REPLACE_OR_END, command=deletion_command(workload))


def _missing_pods(
    snapshot: Snapshot, workload: Workload, pods: Collection[JSON], live: Collection[JSON]
) -> Finding | None:
    """The finding for admitted work that lacks Pods.

    Fewer Pods than it is charged for can be by design, so while some run, only a refusal to make more counts.
    """
    owner = workload.owner
    if owner.kind in (POD.kind, WORKLOAD.kind) or workload.runs_elsewhere or any(map(is_terminating, pods)):
        return None
    newest = max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)
    since = max(workload.admitted_at or "", dig(newest, "metadata", "creationTimestamp", default=""))
    event = snapshot.warning_events.latest(workload.namespace, owner.uid)
    is_refusal = event is not None and event.get("reason") == "FailedCreate" and event_time(event) >= since
    if event and is_refusal:
        reason = f"FailedCreate in {workload.namespace}"
        return _judged(f"Its Pods cannot be created. {event_words(event)}", reason, since, has_failed=True)
    if live or (newest and POD.ending(newest) == SUCCEEDED):
        return None
    if newest and (trouble := pod_trouble(newest)):
        ends = (
            last_end(each).get("finishedAt") or "" for each in dig(newest, "status", "containerStatuses", default=())
        )
        why = f"No Pod of it runs. Its last Pod {name_of(newest)} {trouble.words.rstrip('.')}."
        return _judged(why, trouble.reason, max([since, *ends]))
    if owner.kind not in KINDS:
        why = f"It is admitted. Whether it runs is unknown, since the Pods of a {owner.kind} cannot be traced."
        return Cause.PODS_UNKNOWN.because(
            why, "look at it", remedies.kubectl("describe", *owner[:2], workload.namespace)
        )
    if seconds_since(since) > NOTICE_SECONDS and _is_suspended(snapshot, workload):
        return _not_released("it is still suspended", owner.kind, owner.name, workload.namespace, since)
    said = event_words(event) if event else f"Check that the controller of {owner.kind} runs."
    found = _judged(f"It has no Pod. {said}", "NoPods", since)
    # It may have ended, and its Pods with it, since its Workload was read.
    is_over = found.needs_someone and not ((again := read_again(snapshot.cluster, workload)) and not again.is_finished)
    return None if is_over else found


def _is_suspended(snapshot: Snapshot, workload: Workload) -> bool:
    kind = KINDS[workload.owner.kind]
    job = snapshot.cluster.get(kind, workload.owner.name, workload.namespace) if kind.suspend_field else None
    return job is not None and kind.is_suspended(job)


def still_gated(workload: Workload, pod: JSON) -> Finding:
    """The finding for a Pod of admitted work that is at one of Kueue's gates."""
    gates = scheduling_gates(pod)
    what = f"Pod {name_of(pod)} still has Kueue's gate {ADMISSION_GATE if ADMISSION_GATE in gates else gates[0]}"
    since = max(workload.admitted_at or "", _placed_since(pod))
    return _not_released(what, POD.kind, name_of(pod), workload.namespace, since)


def _not_released(what: str, kind: str, name: str, namespace: str, since: str) -> Finding:
    """The finding for an admitted job or Pod that Kueue, although it runs, has not let go. It writes no reason."""
    if (waited := seconds_since(since)) <= PATIENCE_SECONDS:
        return Cause.STARTING.because(f"It is admitted, and {what}.", "wait for Kueue to let it start")
    why = f"It is admitted, yet after {duration(waited)} {what}. Kueue's update of it has not gone through."
    step = (
        "look in the controller's log for a policy or webhook that refuses that update. Once Kueue's service account "
        "may make it, have Kueue try again"
    )
    return Cause.RELEASE_REFUSED.because(why, step, nudge_command(kind, name, namespace))


def orphan_finding(snapshot: Snapshot, workload: Workload) -> Finding | None:
    """The finding for a Workload whose job was deleted without it, unless that job's Pods still need the quota."""
    if workload.owners or workload.job_uid is None:
        return None
    pods = snapshot.cluster.list(POD, workload.namespace, labels={JOB_UID_OF_POD: workload.job_uid})
    command = job_command(snapshot, "delete", workload.namespace, workload.name)
    if not all(map(POD.ending, pods)):
        why = f"Workload {workload.name} has lost its Job, whose Pods still run. It will outlast them."
        found = Cause.ORPHANED.because(why, "when they have ended, delete it", command)
        return found._replace(severity=Severity.WARNING)
    why = f"Workload {workload.name} has lost its job, and Kueue keeps it until it is deleted."
    return Cause.ORPHANED.because(why, "delete it", command)


def event_words(event: JSON) -> str:
    return f"Kubernetes says ({event.get('reason')}): {event.get('message', '').strip().rstrip('.')}."


def _judged(why: str, reason: str, since: str, *, has_failed: bool = False) -> Finding:
    if has_failed:
        return Cause.NOT_STARTING.because(f"It is admitted, and does not run. {why}", _MEND, reason=reason)
    if (waited := seconds_since(since)) > START_SECONDS:
        why = f"It is admitted, and has not run for {duration(waited)}. {why}"
        return Cause.NOT_STARTING.because(why, _MEND, reason=reason)
    return Cause.STARTING.because(f"It is admitted, and starting. {why}", "wait for it to start")
