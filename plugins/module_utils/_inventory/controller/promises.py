"""The promises that the base configuration keeps, and that someone else's Kueue may break."""

from __future__ import annotations

from ..._base.checks import did_you_mean
from ..._kueue.versions import PODS_READY_WARNING

PROMISES = {
    "manages_unenrolled_namespaces": "Work that names a queue is suspended in namespaces that are not enrolled.",
    "outage_blocks_unenrolled_namespaces": "While Kueue is down, namespaces that are not enrolled refuse new work too.",
    "manages_work_without_a_queue": "Work that names no queue is suspended too, even after a rollback.",
    "ignores_enrolled_namespaces": "Its namespace selector misses enrolled namespaces, whose work gets no quota.",
    "ignores_jobs": "It lacks the batch/job integration, so runners are never admitted.",
    "sandboxes_escape_quota": "It lacks the pod or statefulset integration, so sandbox services can run without quota.",
    "waits_for_pods_ready": PODS_READY_WARNING,
    "no_quota_metrics": "metrics.enableClusterQueueResources is off, so no metric shows quota use.",
}


def unacknowledged_message(names: list[str]) -> str:
    broken = " ".join(f"({name}) {PROMISES[name]}" for name in names)
    return (
        f"Someone else's Kueue breaks promises that this collection makes: {broken} Have its configuration changed, "
        "or list these names in the owner's kueue_acknowledge_broken_promises and run gatehouse.kueue.rollout."
    )


def acknowledgement_faults(variable: str, names: list[str]) -> list[str]:
    return [f"{variable} holds {name!r}. {did_you_mean(name, PROMISES)}" for name in names if name not in PROMISES]
