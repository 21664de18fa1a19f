"""Sum up a backlog as it streams by, in memory that does not grow with the number of Workloads that wait."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ..._base.amounts import Amounts, as_strings
from ..._base.finding import Finding
from ..._base.objects import JSON, seconds_since
from ..._kueue.causes import cause_result
from ..._kueue.workloads import Owner, Workload
from ..namespaces import Place


@dataclass(frozen=True, slots=True)
class Entry:
    """One piece of unfinished work that Kueue manages."""

    namespace: str
    owner: Owner
    workload: Workload | None
    cluster_queue: str | None
    state: str
    since: str
    """When it was admitted, or else when it began to wait."""
    requests: Amounts
    finding: Finding | None
    place: Place
    submitter: str | None

    @property
    def holds_quota(self) -> bool:
        return self.workload is not None and self.workload.reserved_in is not None

    @property
    def holder(self) -> str:
        """A job with all its services, or else the piece itself."""
        return self.place.job_id or f"{self.namespace}/{self.owner.name}"

    def as_result(self, now: datetime) -> JSON:
        return {
            "kind": self.owner.kind,
            "namespace": self.namespace,
            "name": self.owner.name,
            "job_id": self.place.job_id,
            "deployment": next(iter(self.place.deployments), None),
            "submitter": self.submitter,
            "cluster_queue": self.cluster_queue,
            "flavors": [*self.workload.reservation.flavors] if self.workload and self.workload.reservation else [],
            "state": self.state,
            "priority": self.workload.priority if self.workload else None,
            "requests": as_strings(self.requests),
            "since": self.since,
            "seconds": seconds_since(self.since, now),
            **cause_result(self.finding),
        }

    def __str__(self) -> str:
        return f"{self.owner.kind} {self.namespace}/{self.owner.name}"
