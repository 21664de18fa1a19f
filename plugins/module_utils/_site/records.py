"""The records that the collection keeps in a cluster, and their stored form.

docs/records.md describes the format. A reader keeps keys that it does not know, and refuses a newer version.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.stored import ONLY_IF_SET
from .._kueue.labels import DEFAULT_LOCAL_QUEUE
from .names import (
    DEFAULT_LABEL_DOMAIN,
    DEFAULT_NAMESPACE_PREFIX,
    PRIORITY_VALUES,
    ROLE_OF_PARTITION,
    QueueNames,
    role_of,
)


@dataclass(frozen=True)
class InstalledController:
    """The last Helm revision that was seen to work. Someone else's Kueue is `external`, and has revision 0."""

    namespace: str
    version: str
    revision: int
    fingerprint: str
    integrations: list[str]
    external: bool = False
    acknowledged: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RaisedMemory:
    """What `recover` gave the controller. It holds until the inventory asks for as much."""

    request: str
    limit: str


@dataclass(frozen=True)
class Destinations:
    """Where work goes. Published once the queues are Active, which is when `install` has passed."""

    name_prefix: str
    flavor: str
    cluster_queues: dict[str, str]
    priority_classes: dict[str, str]
    published_at: str = ""

    @property
    def names(self) -> QueueNames:
        return QueueNames(self.name_prefix)

    @property
    def queue_of_role(self) -> dict[str, str]:
        return {role_of(partition): queue for partition, queue in self.cluster_queues.items()}

    @property
    def role_of_queue(self) -> dict[str, str]:
        return {queue: role for role, queue in self.queue_of_role.items()}


@dataclass(frozen=True)
class ClusterRecord:
    owner: str | None = None
    controller: InstalledController | None = None
    destinations: Destinations | None = None
    raised_memory: RaisedMemory | None = None


@dataclass(frozen=True)
class Rollback:
    id: str
    at: str
    reason: str
    external_submitter_off: bool = False


@dataclass(frozen=True)
class DeploymentRecord:
    deployment: str
    admission_enabled: bool = False
    changed_at: str = ""
    reason: str = ""
    rollback: Rollback | None = None
    resumed_rollback_id: str | None = None
    namespace_prefix: str = DEFAULT_NAMESPACE_PREFIX
    label_domain: str = DEFAULT_LABEL_DOMAIN
    local_queue: str = DEFAULT_LOCAL_QUEUE
    external_submitter: bool = False
    resuming: bool = field(default=False, metadata=ONLY_IF_SET)
    """A run holds the id of the rollback in force, and is on its way to lift it."""


@dataclass(frozen=True)
class PassedStage:
    fingerprint: str
    at: str
    by: str


@dataclass(frozen=True)
class StageRecord:
    passed: dict[str, PassedStage] = field(default_factory=dict)


@dataclass(frozen=True)
class TelemetryRecord:
    """Who scrapes the controller, each as namespace/service-account. Empty means nobody."""

    datadog: str = ""
    prometheus: str = ""
    prometheus_labels: dict[str, str] = field(default_factory=dict)
    wait_alert_seconds: int = 3600


def second_owner_fault(deployment: str, owner: str) -> str:
    return (
        f"kueue_cluster_owner is true for {deployment}, but the cluster's record names {owner} as its owner. "
        f"A cluster has one. Check kueue_context, or set kueue_cluster_owner to false for {deployment}."
    )


def destinations_for(names: QueueNames, partitions: Iterable[str] = ()) -> Destinations:
    return Destinations(
        name_prefix=names.prefix,
        flavor=names.flavor,
        cluster_queues={partition: names.cluster_queue(partition) for partition in (*ROLE_OF_PARTITION, *partitions)},
        priority_classes={priority: names.priority_class(priority) for priority in PRIORITY_VALUES},
    )
