"""The commands that make Kueue look at work, or at a queue, once more."""

from __future__ import annotations

from collections.abc import Mapping

from ..._base import remedies
from ..._base.names import MANAGER
from ..._base.resources import WORKLOAD
from ..._kueue.kinds import KINDS, POD
from ..._kueue.workloads import Workload
from ..._records.names import RECORD_NAMESPACE
from .snapshot import QUEUES, Snapshot

_NUDGE = f"{MANAGER}/nudge"


def job_command(snapshot: Snapshot, action: str, namespace: str, name: str, priority: str | None = None) -> str:
    """The command of the playbook jobs for one piece of work."""
    info = snapshot.if_allowed(QUEUES, lambda: snapshot.namespace_info.get(namespace))
    return remedies.jobs_command(action, [f"{namespace}/{name}"], info.deployment if info else None, priority)


def nudge_command(kind: str, name: str, namespace: str) -> str:
    """Change a job and change it back, since Kueue looks at an object only when that changes."""
    mark = remedies.kubectl("annotate", kind, name, namespace, "--overwrite", f"{_NUDGE}=once")
    return f"{mark} && {remedies.kubectl('annotate', kind, name, namespace, f'{_NUDGE}-')}"


def wake_command(selected_labels: Mapping[str, str]) -> str:
    """Make Kueue try a queue's waiting work again, as it does when a namespace gains the labels that it selects."""
    unlabel = remedies.kubectl("label", "namespace", RECORD_NAMESPACE, None, *(f"{key}-" for key in selected_labels))
    return f"{remedies.relabel('namespace', RECORD_NAMESPACE, None, selected_labels)} && {unlabel}"


def deletion_command(workload: Workload) -> str:
    """Delete a Workload. kubectl waits by name, and so for ever if Kueue brings the name back in time."""
    return remedies.kubectl("delete", WORKLOAD.kind, workload.name, workload.namespace, "--wait=false")


def gets_a_new_workload(workload: Workload) -> bool:
    """Whether Kueue keeps the job, and by itself makes it another Workload, once this one is deleted."""
    kind = KINDS.get(workload.owner.kind)
    return kind is not None and not kind.is_managed_through_pods


def fresh_start(workload: Workload) -> tuple[str, str]:
    """The step, and its command, that gets work a new Workload in place of one that Kueue will never admit again."""
    kind, name, _uid = workload.owner
    delete = deletion_command(workload)
    if kind in (POD.kind, WORKLOAD.kind):
        return "delete its Workload, which ends any Pods that it has, and submit it again", delete
    # Kueue does not notice by itself that the Workload of a service has gone, so this waits for that.
    if kind in KINDS and KINDS[kind].is_managed_through_pods:
        delete = remedies.kubectl("delete", WORKLOAD.kind, workload.name, workload.namespace)
        delete += f" && {nudge_command(kind, name, workload.namespace)}"
    return "delete its Workload, and Kueue queues it with a new one", delete
