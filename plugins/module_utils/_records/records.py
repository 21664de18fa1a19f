"""The records that the collection keeps in a cluster, and their stored form.

docs/architecture.md describes the format. A reader keeps keys that it does not know, and refuses a newer version.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from .._base.errors import Refused
from .._base.stored import ONLY_IF_KNOWN, ONLY_IF_SET, stored_as
from .._kueue.kinds import DEFAULT_FRAMEWORKS
from .._kueue.labels import DEFAULT_LOCAL_QUEUE
from .names import (
    DEFAULT_LABEL_DOMAIN,
    DEFAULT_NAMESPACE_PREFIX,
    PRIORITY_VALUES,
    ROLE_OF_QUEUE_KEY,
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
    set_by: dict[str, list[str]] | None = field(default=None, metadata=ONLY_IF_KNOWN)
    """The names of what each controller variable set, or None if an earlier release made this record."""
    unruled_values: dict[str, str] | None = field(default=None, metadata=ONLY_IF_KNOWN)
    """A fingerprint of each chart value that is not known to be harmless, for a plan that cannot read Helm's record."""


@dataclass(frozen=True)
class UpgradeRecord:
    """The work from before an upgrade that is under way. `revision` is the Helm revision that the upgrade left."""

    revision: int
    reserved: dict[str, str]
    waiting_owners: list[str]


@dataclass(frozen=True)
class RaisedMemory:
    """What `recover` gave the controller. It holds until the inventory asks for as much."""

    request: str
    limit: str


@dataclass(frozen=True)
class PublishedQueues:
    """The names of the shared queues and classes. They are recorded once the queues are Active."""

    name_prefix: str
    flavor: str
    cluster_queues: dict[str, str]
    priority_classes: dict[str, str]
    published_at: str = ""

    @property
    def names(self) -> QueueNames:
        return QueueNames(self.name_prefix)

    @cached_property
    def queue_of_role(self) -> dict[str, str]:
        return {role_of(queue_key): queue for queue_key, queue in self.cluster_queues.items()}

    @cached_property
    def role_of_queue(self) -> dict[str, str]:
        return {queue: role for role, queue in self.queue_of_role.items()}

    def role_for(self, word: str) -> str:
        """Return the role that a name stands for, which may also be the full name of a ClusterQueue."""
        return word if word in self.queue_of_role else self.role_of_queue.get(word, word)


@dataclass(frozen=True)
class ClusterRecord:
    """Who owns the cluster, and what the install stage has set up there."""

    owner: str | None = None
    controller: InstalledController | None = None
    published_queues: PublishedQueues | None = field(default=None, metadata=stored_as("destinations"))
    """The queues and classes that work can be sent to. None until the install stage has passed."""
    raised_memory: RaisedMemory | None = None
    handing_over: bool = field(default=False, metadata=ONLY_IF_SET)
    """Whether Kueue has become someone else's, while its release may still have the collection's marks."""

    @property
    def queues(self) -> PublishedQueues:
        """The published queues, for a step that cannot do without them."""
        if self.published_queues is None:
            raise Refused(
                "The install stage has not passed on this cluster, so there are no queues to send work to. "
                "Run gatehouse.kueue.rollout for the cluster's owner first, with kueue_enabled: true."
            )
        return self.published_queues

    @property
    def controller_namespace(self) -> str | None:
        return self.controller.namespace if self.controller else None

    @property
    def frameworks(self) -> Collection[str]:
        return self.controller.integrations if self.controller else DEFAULT_FRAMEWORKS

    @property
    def is_external(self) -> bool:
        """Whether the controller is someone else's."""
        return self.controller is not None and self.controller.external


@dataclass(frozen=True)
class Rollback:
    id: str
    at: str
    reason: str
    external_submitter_off: bool = False


@dataclass(frozen=True)
class DeploymentRecord:
    """Whether admission is on for one deployment, and how its jobs are named."""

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
    """Whether a run has given the id of the rollback that is in force, and is about to switch admission on."""
    off_since: str = field(default="", metadata=ONLY_IF_SET)
    """When admission went off, if that was before `changed_at`."""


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


def renamed_host_advice(deployment: str) -> str:
    return f"If the host was only renamed, give it kueue_deployment: {deployment}"


def second_owner_fault(deployment: str, owner: str) -> str:
    return (
        f"kueue_cluster_owner is true for {deployment}, but the cluster's record names {owner} as its owner. "
        f"A cluster has one. Check kueue_context, or set kueue_cluster_owner to false for {deployment}. "
        + renamed_host_advice(owner)
    )


def queues_to_publish(
    names: QueueNames,
    queues: Iterable[str] = tuple(ROLE_OF_QUEUE_KEY),
    classes: Iterable[str] = tuple(PRIORITY_VALUES),
    written: Mapping[str, str] | None = None,
) -> PublishedQueues:
    """Name the queues and classes for the cluster's record.

    `written` are the ClusterQueues of manifests, which keep their names.
    """
    return PublishedQueues(
        name_prefix=names.prefix,
        flavor=names.flavor,
        cluster_queues={name: names.cluster_queue(name) for name in queues} | dict(written or {}),
        priority_classes={name: names.priority_class(name) for name in classes},
    )
