"""Read and change the records, which are ConfigMaps in one fixed namespace."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from .._base.errors import Refused
from .._base.names import MANAGED_BY_LABEL, MANAGER, ours
from .._base.objects import JSON, dig, name_of
from .._base.resources import CONFIG_MAP, NAMESPACE
from .._base.stored import decode, encode
from .._kube import Cluster, Need, Writer
from .names import RECORD_LABEL, RECORD_NAMESPACE, QueueNames
from .records import ClusterRecord, DeploymentRecord, StageRecord, TelemetryRecord, second_owner_fault

Record = TypeVar("Record")

_KEY = "record.json"
_DEPLOYMENT = "deployment"


def read_cluster_record(cluster: Cluster) -> ClusterRecord:
    return _decoded(ClusterRecord, cluster.get(CONFIG_MAP, "cluster", RECORD_NAMESPACE)) or ClusterRecord()


def read_stage_record(cluster: Cluster) -> StageRecord:
    return _decoded(StageRecord, cluster.get(CONFIG_MAP, "stages", RECORD_NAMESPACE)) or StageRecord()


def read_telemetry_record(cluster: Cluster) -> TelemetryRecord:
    return _decoded(TelemetryRecord, cluster.get(CONFIG_MAP, "telemetry", RECORD_NAMESPACE)) or TelemetryRecord()


def read_deployment_record(cluster: Cluster, deployment: str) -> DeploymentRecord | None:
    return _decoded(DeploymentRecord, cluster.get(CONFIG_MAP, f"{_DEPLOYMENT}-{deployment}", RECORD_NAMESPACE))


def read_deployment_records(cluster: Cluster) -> list[DeploymentRecord]:
    stored = cluster.list(CONFIG_MAP, RECORD_NAMESPACE, labels={RECORD_LABEL: _DEPLOYMENT})
    return [record for config_map in stored if (record := _decoded(DeploymentRecord, config_map))]


def update_cluster_record(writer: Writer, change: Callable[[ClusterRecord], ClusterRecord]) -> ClusterRecord:
    return _update(writer, ClusterRecord, "cluster", "cluster", lambda record: change(record or ClusterRecord()))


def update_stage_record(writer: Writer, change: Callable[[StageRecord], StageRecord]) -> StageRecord:
    return _update(writer, StageRecord, "stages", "stages", lambda record: change(record or StageRecord()))


def update_telemetry_record(writer: Writer, record: TelemetryRecord) -> TelemetryRecord:
    return _update(writer, TelemetryRecord, "telemetry", "telemetry", lambda _: record)


def update_deployment_record(
    writer: Writer, deployment: str, change: Callable[[DeploymentRecord | None], DeploymentRecord]
) -> DeploymentRecord:
    return _update(writer, DeploymentRecord, _DEPLOYMENT, f"{_DEPLOYMENT}-{deployment}", change)


def deployment_record_needs(deployment: str) -> list[Need]:
    return record_needs(f"{_DEPLOYMENT}-{deployment}")


def record_needs(name: str) -> list[Need]:
    return [Need("create", CONFIG_MAP, RECORD_NAMESPACE), Need("patch", CONFIG_MAP, RECORD_NAMESPACE, name)]


def ensure_namespace(writer: Writer, name: str = RECORD_NAMESPACE) -> None:
    # In check mode the namespace stays missing, and is to be reported once.
    if not any(change.subject == NAMESPACE.describe(name) for change in writer.changes):
        writer.reconcile(NAMESPACE, name, None, lambda live: {} if live else {"metadata": ours()})


def _update(
    writer: Writer, kind: type[Record], label: str, name: str, change: Callable[[Record | None], Record]
) -> Record:
    """Compare and swap: `change` is asked again if another run wrote first."""
    decisions: list[Record] = []

    def wanted(live: JSON | None) -> JSON:
        current = _decoded(kind, live)
        decisions.append(change(current))
        if decisions[-1] == current:
            return {}
        if live is None:
            ensure_namespace(writer)
        return {
            "metadata": {"labels": {MANAGED_BY_LABEL: MANAGER, RECORD_LABEL: label}},
            "data": {_KEY: encode(decisions[-1], dig(live, "data", _KEY))},
        }

    writer.reconcile(CONFIG_MAP, name, RECORD_NAMESPACE, wanted)
    return decisions[-1]


def _decoded(kind: type[Record], config_map: JSON | None) -> Record | None:
    if config_map is None:
        return None
    origin = f"The record in {CONFIG_MAP.describe(name_of(config_map), RECORD_NAMESPACE)}"
    return decode(kind, dig(config_map, "data", _KEY, default=""), origin)


def require_recorded_owner(record: ClusterRecord, deployment: str) -> None:
    if record.owner not in (None, deployment):
        raise Refused(second_owner_fault(deployment, str(record.owner)), owner=record.owner)


def require_owner(record: ClusterRecord, deployment: str, names: QueueNames) -> None:
    require_recorded_owner(record, deployment)
    if record.destinations and record.destinations.name_prefix != names.prefix:
        raise Refused(
            f"kueue_name_prefix is {names.prefix!r}, but this cluster's queues use "
            f"{record.destinations.name_prefix!r}. A new prefix would strand all enrolled work. Set it back."
        )


def claim(writer: Writer, deployment: str, names: QueueNames) -> None:
    def claimed(record: ClusterRecord) -> ClusterRecord:
        require_owner(record, deployment, names)
        return replace(record, owner=deployment)

    update_cluster_record(writer, claimed)
