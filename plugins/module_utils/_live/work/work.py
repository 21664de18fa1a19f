"""One piece of unfinished work that Kueue manages. Every playbook reports from this."""

from __future__ import annotations

from typing import NamedTuple

from ..._base.finding import Finding
from ..._kueue.causes import Cause
from ..._kueue.jobs import GenericJob, is_service_kind
from ..._kueue.workloads import Workload
from ..._records.namespaces import NamespaceInfo

RUNNING = "running"

Waiting = tuple[str, str | None]  # pylint: disable=unsupported-binary-operation
"""The namespace and the Workload's name of some work that waits for quota."""


class Work(NamedTuple):
    job: GenericJob
    workload: Workload | None
    namespace: NamespaceInfo
    cluster_queue: str | None
    finding: Finding | None = None
    """Why it does not run, once it is explained. Its code is a Cause."""

    @property
    def cause(self) -> Cause | None:
        return Cause(self.finding.code) if self.finding else None

    @property
    def diagnosis(self) -> tuple[str, str] | None:
        """The cause and its reason, by which a report groups pieces of work that are alike."""
        return (self.finding.code, self.finding.reason) if self.finding else None

    @property
    def state(self) -> str:
        """The published name of its cause, or `running` if it has none."""
        return self.cause.published if self.cause else RUNNING

    @property
    def is_idle(self) -> bool:
        """Whether it neither waits nor holds quota, as a service that is scaled to zero."""
        return self.cause is Cause.IDLE or (self.workload is not None and self.workload.is_idle)

    @property
    def holds_quota(self) -> bool:
        return self.workload is not None and self.workload.reservation is not None

    @property
    def waiting(self) -> Waiting | None:
        if self.workload and self.workload.growth:
            return self.job.namespace, self.workload.growth.name
        if self.holds_quota:
            return None
        return self.job.namespace, self.workload.name if self.workload else None

    @property
    def is_service(self) -> bool:
        return is_service_kind(self.job.source[0])

    @property
    def since(self) -> str:
        """When it was admitted, or else when it began to wait."""
        return (self.workload.admitted_at or self.workload.created) if self.workload else self.job.created

    def __str__(self) -> str:
        kind, name = self.job.source
        return f"{kind} {self.job.namespace}/{name}"
