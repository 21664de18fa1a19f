"""When Kueue lets a job take another WorkloadPriorityClass."""

from __future__ import annotations

from .jobs import GenericJob
from .workloads import Workload


def class_obstacle(job: GenericJob, workload: Workload | None) -> str | None:
    """Say why Kueue would not give the job's Workload a class that the job is labelled with, as a predicate."""
    if workload and workload.has_pod_priority:
        return (
            f"has its priority from its Pods' PriorityClass {workload.priority_class}, and Kueue never replaces that "
            "with a class of its own"
        )
    holds_quota = (workload and workload.reservation) or not job.is_suspended
    if holds_quota and job.priority_class is None:
        return "holds quota and has no class, and Kueue adds one only to work that waits"
    return None
