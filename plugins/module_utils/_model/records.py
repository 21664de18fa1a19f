"""The records that the collection keeps in a cluster, and their stored form.

docs/records.md describes the format. A reader keeps keys that it does not know, and refuses a newer version.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from datetime import UTC, datetime
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from .._errors import Refused
from .._json import JSON
from .names import DEFAULT_LABEL_DOMAIN, DEFAULT_LOCAL_QUEUE, DEFAULT_NAMESPACE_PREFIX, QueueNames, role_of

FORMAT_VERSION = 1
# Marks a field that came later. While it is empty it is not stored, so that earlier texts stay as they are.
ONLY_IF_SET = {"only_if_set": True}

Record = TypeVar("Record")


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


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def encode(record: Any, stored: str | None = None, version: int = FORMAT_VERSION) -> str:
    """The text to store. Keys that a later release added to the stored text stay."""
    document = (json.loads(stored) if stored else {}) | asdict(record) | {"version": version}
    unset = {each.name for each in fields(record) if each.metadata == ONLY_IF_SET and not document[each.name]}
    return json.dumps({key: document[key] for key in document.keys() - unset}, indent=2, sort_keys=True) + "\n"


def decode(kind: type[Record], text: str, origin: str, newest: int = FORMAT_VERSION) -> Record:
    try:
        document = json.loads(text)
        if document["version"] > newest:
            raise Refused(
                f"{origin} has format version {document['version']}, and this release reads up to {newest}. "
                "Upgrade gatehouse.kueue."
            )
        record: Record = _typed(kind, document)
    except (KeyError, TypeError, ValueError) as error:
        raise Refused(
            f"{origin} is damaged ({type(error).__name__}: {error}). Restore it, or delete it and run again."
        ) from None
    return record


def _typed(kind: Any, value: Any) -> Any:
    if isinstance(kind, UnionType):
        (present,) = (option for option in get_args(kind) if option is not NoneType)
        return None if value is None else _typed(present, value)
    expected = dict if is_dataclass(kind) else get_origin(kind) or kind
    if not isinstance(value, expected):
        raise TypeError(f"{value!r} is not a {expected.__name__}")
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        known: JSON = {f.name: _typed(hints[f.name], value[f.name]) for f in fields(kind) if f.name in value}
        return kind(**known)
    if expected is dict:
        return {key: _typed(get_args(kind)[1], item) for key, item in value.items()}
    return value
