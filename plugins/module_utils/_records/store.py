"""Read and change the records, which are ConfigMaps in one fixed namespace."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from .._base import remedies
from .._base.errors import Refused, some_of
from .._base.names import MANAGED_BY_LABEL, MANAGER, ours
from .._base.objects import JSON, dig, name_of
from .._base.resources import CLUSTER_QUEUE, CONFIG_MAP, NAMESPACE
from .._base.stored import Damaged, decode, encode
from .._kube import Cluster, Forbidden, Need, NotServed, Writer, read_afresh
from .allowances import ALLOWANCES_RECORD, Ledger
from .names import RECORD_LABEL, RECORD_NAMESPACE, QueueNames
from .records import ClusterRecord, DeploymentRecord, StageRecord, TelemetryRecord, UpgradeRecord, second_owner_fault
from .switch.reads import read_switch, record_copies, seems_recorded
from .switch.rules import Switch
from .time_rules import TIME_RULES_RECORD, TimeRules
from .timekeeper import TIMEKEEPER, TimekeeperRecord
from .timetable import Timetable

Record = TypeVar("Record")

RECORD_KEY = "record.json"
_DEPLOYMENT = "deployment"


class RecordLost(Refused):
    """A deployment's record is missing or damaged. `copy` is what its switch remembers of it."""

    def __init__(self, what: str, deployment: str, copy: DeploymentRecord | None, *, cluster_is_recorded: bool) -> None:
        if copy is None:
            step = f"{remedies.playbook('rollback', deployment)} ; that switches admission off, until you resume"
        else:
            step = remedies.playbook("rollback" if copy.rollback else "enroll", deployment)
        stays = f" Its rollback {copy.rollback.id} stays in force." if copy and copy.rollback else ""
        first = "" if cluster_is_recorded else f" The cluster's record is missing too: first {remedies.REINSTALL}."
        self.what, self.step, self.copy = f"{what}{stays}{first}", step, copy
        super().__init__(f"{self.what} Rebuild it with: {step}")


def read_cluster_record(cluster: Cluster) -> ClusterRecord:
    return _decoded(ClusterRecord, stored_config_map(cluster, "cluster")) or ClusterRecord()


def require_cluster_record(cluster: Cluster) -> ClusterRecord:
    """Read the cluster's record, and refuse if it is lost: a report would take that for a cluster without queues."""
    record = read_cluster_record(cluster)
    if record == ClusterRecord():
        with suppress(Forbidden, NotServed):
            if queues := [*map(name_of, cluster.list(CLUSTER_QUEUE, labels=ours()["labels"], metadata_only=True))]:
                raise Refused(
                    f"The record in {CONFIG_MAP.describe('cluster', RECORD_NAMESPACE)} is missing, although this "
                    f"collection made the ClusterQueues {some_of(queues, 3)}. To rebuild it, {remedies.REINSTALL}"
                )
    return record


def read_stage_record(cluster: Cluster) -> StageRecord:
    return _decoded(StageRecord, stored_config_map(cluster, "stages")) or StageRecord()


def read_telemetry_record(cluster: Cluster) -> TelemetryRecord:
    return _decoded(TelemetryRecord, stored_config_map(cluster, "telemetry")) or TelemetryRecord()


def read_time_rules(cluster: Cluster) -> TimeRules:
    return _decoded(TimeRules, stored_config_map(cluster, TIME_RULES_RECORD)) or TimeRules()


def read_timetable(cluster: Cluster, rules: TimeRules | None = None) -> Timetable:
    """Read what has been counted against these rules, or else against the recorded ones."""
    rules = read_time_rules(cluster) if rules is None else rules
    if rules.allowances:
        # The timekeeper counts again, and until then nobody is held.
        with suppress(Damaged):
            return Timetable(rules, _decoded(Ledger, stored_config_map(cluster, ALLOWANCES_RECORD)) or Ledger())
    return Timetable(rules)


def read_timekeeper_record(cluster: Cluster) -> TimekeeperRecord | None:
    return _decoded(TimekeeperRecord, stored_config_map(cluster, TIMEKEEPER))


def read_upgrade_record(cluster: Cluster) -> UpgradeRecord | None:
    return _decoded(UpgradeRecord, stored_config_map(cluster, "upgrade"))


def read_deployment_record(cluster: Cluster, deployment: str) -> DeploymentRecord | None:
    """Read a deployment's record, or return None if it never had one. Raises RecordLost."""
    return _deployment_in(_stored_deployment(cluster, deployment), cluster, deployment)


def last_known_record(cluster: Cluster, deployment: str) -> DeploymentRecord | None:
    """The record or else its copy, for a run that is to rebuild it."""
    try:
        return read_deployment_record(cluster, deployment)
    except RecordLost as lost:
        if lost.copy is None:
            raise
        return lost.copy


def is_recorded(cluster: Cluster, deployment: str) -> bool:
    return _stored_deployment(cluster, deployment) is not None


def read_deployment_records(cluster: Cluster) -> list[DeploymentRecord]:
    """All deployments. One lost record hides no other: its copy stands in, and without one it counts as on."""
    copies = record_copies(cluster)
    records = {name: copy for name, copy in copies.items() if copy}
    stored: list[JSON] = []
    with _none_before_the_first_rollout(cluster):
        stored += cluster.list(CONFIG_MAP, RECORD_NAMESPACE, labels={RECORD_LABEL: _DEPLOYMENT})
    for config_map in stored:
        name = name_of(config_map).removeprefix(f"{_DEPLOYMENT}-")
        try:
            records[name] = _decode(DeploymentRecord, config_map)
        except Refused:
            records.setdefault(name, DeploymentRecord(name, admission_enabled=True))
    return [records[name] for name in sorted(records)]


def update_cluster_record(writer: Writer, change: Callable[[ClusterRecord], ClusterRecord]) -> ClusterRecord:
    return _update(writer, ClusterRecord, "cluster", lambda record: change(record or ClusterRecord()))


def update_stage_record(writer: Writer, change: Callable[[StageRecord], StageRecord]) -> StageRecord:
    return _update(writer, StageRecord, "stages", lambda record: change(record or StageRecord()))


def update_telemetry_record(writer: Writer, record: TelemetryRecord) -> TelemetryRecord:
    return _update(writer, TelemetryRecord, "telemetry", lambda _: record)


def update_time_rules(writer: Writer, rules: TimeRules) -> None:
    """Store the rules over time. A cluster that has none has no record of them.

    The allowances' ledger is made and removed here too, since the timekeeper may create no ConfigMap.
    """
    if not rules and stored_config_map(writer.cluster, TIME_RULES_RECORD) is None:
        return
    if not rules.allowances:
        writer.reconcile(CONFIG_MAP, ALLOWANCES_RECORD, RECORD_NAMESPACE, None, _stored_ledger(writer))
    elif _stored_ledger(writer) is None:
        update_ledger(writer, Ledger())
    if rules:
        _write(writer, TIME_RULES_RECORD, TIME_RULES_RECORD, lambda _live: rules)
    else:
        writer.reconcile(CONFIG_MAP, TIME_RULES_RECORD, RECORD_NAMESPACE, None)


def update_ledger(writer: Writer, ledger: Ledger) -> None:
    _write(writer, ALLOWANCES_RECORD, ALLOWANCES_RECORD, lambda _live: ledger)


def _stored_ledger(writer: Writer) -> JSON | None:
    return stored_config_map(writer.cluster, ALLOWANCES_RECORD)


def update_timekeeper_record(writer: Writer, record: TimekeeperRecord | None) -> None:
    """Store how the timekeeper runs, or with None remove that."""
    if record:
        _write(writer, TIMEKEEPER, TIMEKEEPER, lambda _live: record)
    else:
        writer.reconcile(CONFIG_MAP, TIMEKEEPER, RECORD_NAMESPACE, None)


def update_upgrade_record(writer: Writer, record: UpgradeRecord | None) -> None:
    """Store the record of an upgrade, or with None remove it."""
    if record:
        _write(writer, "upgrade", "upgrade", lambda _live: record)
    else:
        writer.reconcile(CONFIG_MAP, "upgrade", RECORD_NAMESPACE, None)


def update_deployment_record(
    writer: Writer, deployment: str, change: Callable[[DeploymentRecord | None], DeploymentRecord]
) -> DeploymentRecord:
    """Apply `change` to a deployment's record. A lost one is rebuilt: `change` is then given its copy."""

    def change_or_rebuild(live: JSON | None) -> DeploymentRecord:
        try:
            return change(_deployment_in(live, writer.cluster, deployment))
        except RecordLost as lost:
            return change(lost.copy)

    return _write(writer, _DEPLOYMENT, f"{_DEPLOYMENT}-{deployment}", change_or_rebuild)


def deployment_record_needs(deployment: str) -> list[Need]:
    return record_needs(f"{_DEPLOYMENT}-{deployment}")


def time_rules_needs(cluster: Cluster, rules: TimeRules) -> list[Need]:
    """The rights that `update_time_rules` needs. A cluster that has no rules and gets none needs none."""
    if not rules and stored_config_map(cluster, TIME_RULES_RECORD) is None:
        return []
    unwanted = [name for name, rest in ((TIME_RULES_RECORD, rules), (ALLOWANCES_RECORD, rules.allowances)) if not rest]
    return [
        *record_needs(TIME_RULES_RECORD),
        *(Need("delete", CONFIG_MAP, RECORD_NAMESPACE, name) for name in unwanted),
    ]


def record_needs(name: str) -> list[Need]:
    return [Need("create", CONFIG_MAP, RECORD_NAMESPACE), Need("patch", CONFIG_MAP, RECORD_NAMESPACE, name)]


def ensure_namespace(writer: Writer, name: str = RECORD_NAMESPACE) -> None:
    # In check mode the namespace stays missing, and is to be reported once.
    if not any(change.subject == NAMESPACE.describe(name) for change in writer.changes):
        writer.reconcile(NAMESPACE, name, None, lambda live: {} if live else {"metadata": ours()})


def _update(writer: Writer, kind: type[Record], name: str, change: Callable[[Record | None], Record]) -> Record:
    return _write(writer, name, name, lambda live: change(_decoded(kind, live)))


def _write(writer: Writer, label: str, name: str, decide: Callable[[JSON | None], Record]) -> Record:
    """Compare and swap: `decide` is asked again if another run wrote first. Damaged text is kept beside the new."""
    decisions: list[Record] = []

    def wanted(live: JSON | None) -> JSON:
        record, stored = decide(live), dig(live, "data", RECORD_KEY)
        decisions.append(record)
        try:
            if record == _decoded(type(record), live):
                return {}
            data = {RECORD_KEY: encode(record, stored)}
        except Damaged:
            data = {RECORD_KEY: encode(record), "damaged.txt": stored}
        if live is None:
            ensure_namespace(writer)
        return {"metadata": {"labels": {MANAGED_BY_LABEL: MANAGER, RECORD_LABEL: label}}, "data": data}

    writer.reconcile(CONFIG_MAP, name, RECORD_NAMESPACE, wanted, stored_config_map(writer.cluster, name))
    return decisions[-1]


def stored_config_map(cluster: Cluster, name: str) -> JSON | None:
    """Read the ConfigMap of a record, or return None if there is none."""
    with _none_before_the_first_rollout(cluster):
        return cluster.get(CONFIG_MAP, name, RECORD_NAMESPACE)
    return None


@contextmanager
def _none_before_the_first_rollout(cluster: Cluster) -> Iterator[None]:
    """Treat a refusal as no record while the records' namespace does not exist.

    The right to read records is bound in their namespace, so nobody can have it until that is made.
    """
    try:
        yield
    except Forbidden:
        with suppress(Forbidden):
            if cluster.get(NAMESPACE, RECORD_NAMESPACE) is None:
                return
        raise


def _stored_deployment(cluster: Cluster, deployment: str) -> JSON | None:
    return stored_config_map(cluster, f"{_DEPLOYMENT}-{deployment}")


def _deployment_in(config_map: JSON | None, cluster: Cluster, deployment: str) -> DeploymentRecord | None:
    what = f"The record in {CONFIG_MAP.describe(f'{_DEPLOYMENT}-{deployment}', RECORD_NAMESPACE)} is missing."
    if config_map is not None:
        try:
            return _decode(DeploymentRecord, config_map)
        except Damaged as error:
            what = error.what
    try:
        switch = read_switch(cluster, deployment) or Switch()
        was_recorded = bool(switch.record or switch.off)
    except Forbidden:
        switch, was_recorded = Switch(), seems_recorded(cluster, deployment)
    if config_map is None and not was_recorded:
        return None
    # Another run may have made the record, and then its copy, between these two reads.
    read_afresh()
    if config_map is None and (newer := _stored_deployment(cluster, deployment)):
        return _deployment_in(newer, cluster, deployment)
    raise RecordLost(
        what, deployment, switch.record, cluster_is_recorded=stored_config_map(cluster, "cluster") is not None
    )


def _decoded(kind: type[Record], config_map: JSON | None) -> Record | None:
    return None if config_map is None else _decode(kind, config_map)


def _decode(kind: type[Record], config_map: JSON) -> Record:
    origin = f"The record in {CONFIG_MAP.describe(name_of(config_map), RECORD_NAMESPACE)}"
    return decode(kind, dig(config_map, "data", RECORD_KEY, default=""), origin)


def require_recorded_owner(record: ClusterRecord, deployment: str) -> None:
    if record.owner not in (None, deployment):
        raise Refused(second_owner_fault(deployment, str(record.owner)), owner=record.owner)


def require_owner(record: ClusterRecord, deployment: str, names: QueueNames) -> None:
    require_recorded_owner(record, deployment)
    if record.published_queues and record.published_queues.name_prefix != names.prefix:
        raise Refused(
            f"kueue_name_prefix is {names.prefix!r}, but this cluster's queues use "
            f"{record.published_queues.name_prefix!r}. A new prefix would strand all enrolled work. Set it back."
        )


def claim(writer: Writer, deployment: str, names: QueueNames) -> None:
    def claimed(record: ClusterRecord) -> ClusterRecord:
        require_owner(record, deployment, names)
        return replace(record, owner=deployment)

    update_cluster_record(writer, claimed)
