"""What enrollment needs to know of a cluster's Kueue."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..._base.objects import JSON
from ..._kube import Cluster
from ..._kueue.kinds import DEFAULT_FRAMEWORKS, parse_integrations
from ..controller.configuration import read_live_kueue, require_acknowledged
from ..names import DEFAULT_NAME_PREFIX, QueueNames
from ..record_store import require_destinations
from ..records import ClusterRecord, Destinations, destinations_for


@dataclass(frozen=True)
class Installation:
    destinations: Destinations
    frameworks: Collection[str]
    controller_namespace: str | None
    acknowledged: Collection[str] | None = None
    """The broken promises that the operator accepts. None unless the controller is someone else's."""

    @classmethod
    def of(cls, record: ClusterRecord) -> Installation:
        controller = record.controller
        if controller is None:
            return cls(require_destinations(record), DEFAULT_FRAMEWORKS, None)
        acknowledged = controller.acknowledged if controller.external else None
        return cls(require_destinations(record), controller.integrations, controller.namespace, acknowledged)

    @classmethod
    def planned(cls, cluster: Cluster, plan: JSON) -> Installation:
        destinations = destinations_for(
            QueueNames(plan.get("name_prefix", DEFAULT_NAME_PREFIX)), plan.get("queues", ())
        )
        if plan.get("controller_external"):
            live = read_live_kueue(cluster)
            return cls(destinations, live.frameworks, live.namespace, plan.get("acknowledge_broken_promises", []))
        kinds = [*plan.get("integrations", DEFAULT_FRAMEWORKS), *plan.get("gated_job_kinds", ())]
        frameworks = parse_integrations(kinds, "planned_install.integrations")
        return cls(destinations, frameworks, plan.get("controller_namespace"))

    def require_acknowledged(self, cluster: Cluster) -> None:
        """Read afresh: its owners can change it at any time."""
        if self.acknowledged is not None:
            require_acknowledged(read_live_kueue(cluster), self.destinations.names, self.acknowledged)

    def manages_every_namespace(self, cluster: Cluster) -> bool:
        return self.acknowledged is not None and read_live_kueue(cluster).manages_every_namespace
