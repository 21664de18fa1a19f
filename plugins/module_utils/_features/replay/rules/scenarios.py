"""The queues that a trace is played through: those of the inventory, and each alternative to them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Self, cast

from ...._base.checks import (
    anything,
    as_boolean,
    boolean,
    did_you_mean,
    list_of,
    mapping_of,
    record,
    repeated,
    shown,
    text,
)
from ...._base.errors import InvalidInput, collecting, raise_faults, some_of
from ...._base.objects import JSON, merged
from ...._base.resources import WORKLOAD_PRIORITY_CLASS
from ...._inventory.controller.requirements import fair_strategies_of, needed_config, needed_gates
from ...._inventory.declaration import Declaration
from ...._inventory.namespaces import parse_namespaces
from ...._inventory.settings import PREFIX
from ...._kueue.demand import Demand, Demands, outline_of
from ...._kueue.kueue_setup import KueueSetup
from ...._kueue.pods.charge import ChargeContext, KueueRules
from ...._kueue.scheduling.playback import Arrival, Phase, Playback
from ...._kueue.scheduling.queue_model import QueueModel
from ...._kueue.scheduling.workload_info import WorkloadInfo
from ...._kueue.versions import DEFAULT_CHART_VERSION, KueueVersion
from ...._kueue.workloads import Turn
from ...._records.names import queue_key_of, role_of
from ...._records.time_rules import QueueLimits
from .trace import Requests, Trace, TracedJob

INVENTORY, FOR_TARGET = "inventory", "target"
VARIABLES = (
    *("queues", "flavors", "cohorts", "manifests", "priority_classes", "quota_windows", "namespaces", "name_prefix"),
    *("chart_version", "controller_config", "controller_feature_gates"),
)
"""The variables that bear on a replay, without their prefix."""
_MOST_SCENARIOS = 20
# Weekly windows come round within this, even where summer time skips one.
_PATIENCE_FOR_WEEKS = 15 * 86_400
_PATIENCE_FOR_DATES = 366 * 86_400
_ANY_NAMESPACE = ""


@dataclass(frozen=True, eq=False)
class Scenario:
    """One set of the variables, parsed."""

    name: str
    variables: JSON
    declared: Declaration
    queue_of_namespace: dict[str, str]
    kueue: KueueSetup
    moved: Collection[str] = ()
    """The namespaces that have another queue than in the inventory."""

    @classmethod
    def parse(cls, name: str, variables: JSON, inventory: Scenario | None = None) -> Self:
        declared = Declaration.parse(variables, PREFIX)
        declared.require_queue()
        standing = parse_namespaces(variables.get("namespaces") or [], "kueue_namespaces")
        routes = {namespace: queue_key_of(each.role) for namespace, each in standing.items()}
        before = inventory.queue_of_namespace if inventory else routes
        moved = {namespace for namespace, queue in routes.items() if before.get(namespace) != queue}
        return cls(name, variables, declared, routes, _kueue_of(variables, declared), moved)

    def with_variables(self, name: str = INVENTORY, **differing: object) -> Self:
        return self.parse(name, self.variables | differing, self)

    def queue_of(self, queue: str, namespace: str) -> str | None:
        """Name the queue that gets a job: its own, unless that is unknown or its namespace has moved."""
        own, by_namespace = self._queue_by_any_name.get(queue), self.queue_of_namespace.get(namespace)
        found = by_namespace if own is None or namespace in self.moved else own
        return found if found in self.declared.all_queues else None

    @cached_property
    def queue_in_cluster(self) -> dict[str, str]:
        """The inventory's name for each of its ClusterQueues."""
        return {name: queue_key_of(role) for name, role in self.declared.to_publish.role_of_queue.items()}

    @cached_property
    def _queue_by_any_name(self) -> dict[str, str]:
        return self.queue_in_cluster | {name: key for key in self.declared.all_queues for name in (role_of(key), key)}

    @cached_property
    def _priorities(self) -> dict[str, int]:
        """The value of each priority class, under the inventory's name for it and under the cluster's."""
        declared = self.declared
        values = {name: each.value for name, each in declared.classes.items()}
        written = {name: each["value"] for name, each in declared.manifests_of(WORKLOAD_PRIORITY_CLASS).items()}
        return values | {declared.names.priority_class(name): value for name, value in values.items()} | written

    def priority_of(self, job: TracedJob) -> int:
        return job.priority if isinstance(job.priority, int) else self._priorities[job.priority]

    def faults_with(self, trace: Trace) -> Iterator[str]:
        """Yield a fault for each queue, namespace and class of the trace that is not known here."""
        has = "the inventory has" if self.name == INVENTORY else f"the scenario {self.name} has"
        first_in = {(job.queue, job.namespace): job for job in reversed(trace.jobs)}
        lost = {queue or place: job for (queue, place), job in first_in.items() if not self.queue_of(queue, place)}
        for name, job in lost.items():
            known = [*self.declared.all_queues] if job.queue else [*self.queue_of_namespace]
            advice = f"Add it to {'kueue_queues' if job.queue else 'kueue_namespaces'}, or to kueue_replay_leave_out."
            if self.name != INVENTORY:
                advice = "A scenario's variable replaces the inventory's, so give all of it."
            what = f"queue {shown(name)}" if job.queue else f"queue for the namespace {shown(name)}"
            yield f"{trace.place_of(job)}: {has} no {what}. {did_you_mean(name, known, advice)}"
        for name, job in {job.priority: job for job in reversed(trace.jobs) if isinstance(job.priority, str)}.items():
            if name not in self._priorities:
                advice = did_you_mean(name, self._priorities, f"Use a number, or {some_of([*self.declared.classes])}.")
                yield f"{trace.place_of(job)}: {has} no priority class {shown(name)}. {advice}"

    def arrivals(self, jobs: Iterable[TracedJob]) -> Iterator[Arrival]:
        """Turn jobs into Workloads. A trace has no selectors, so each suits every flavor."""
        for number, job in enumerate(jobs):
            queue = cast(str, self.queue_of(job.queue, job.namespace))
            turn = Turn(-self.priority_of(job), f"{job.submitted:017.6f}", f"{number:07}")
            info = WorkloadInfo(queue, turn, self.demand_of(job), _ANY_NAMESPACE)
            yield Arrival(job.submitted, info, job.duration, *self._limits[queue])

    @cached_property
    def _limits(self) -> dict[str, tuple[float, float]]:
        given = {key: self.declared.time_rules.limits.get(key, QueueLimits()) for key in self.declared.all_queues}
        return {
            key: (each.max_run_seconds or math.inf, each.max_wait_seconds or math.inf) for key, each in given.items()
        }

    def demand_of(self, job: TracedJob) -> Demand:
        shape = job.pods, job.requests
        if shape not in self._demands:
            container = {"name": "main", "resources": {"requests": dict(job.requests)}}
            pod = {"containers": [container], "tolerations": [{"operator": "Exists"}]}
            outline = outline_of([{"count": job.pods, "template": {"spec": pod}}])
            self._demands[shape] = self._charges.of(_ANY_NAMESPACE, outline)
        return self._demands[shape]

    @cached_property
    def _demands(self) -> dict[tuple[int, Requests], Demand]:
        return {}

    @cached_property
    def _charges(self) -> Demands:
        return Demands(ChargeContext(KueueRules.of(self.kueue.version.text, self.kueue.config)))

    @cached_property
    def model(self) -> QueueModel:
        """The queues while no window is open."""
        return self._model_of(self.declared)

    def _model_of(self, declared: Declaration) -> QueueModel:
        queues = declared.sharing()
        open_to = {key: (_ANY_NAMESPACE,) for key, queue in queues.items() if not queue.stop_policy}
        return QueueModel(queues, declared.shared_cohorts(), open_to, fair_strategies_of(self.kueue.config), self.kueue)

    def phases(self, start: float) -> Iterator[Phase]:
        """Yield the queues as they are at the start, and then each time that a window opens or closes."""
        rules = self.declared.time_rules
        models: dict[tuple[str, ...], QueueModel] = {(): self.model}
        moment: datetime | None = datetime.fromtimestamp(start, UTC)
        while moment:
            windows = tuple(each.name for each in rules.open_windows(moment))
            if windows not in models:
                models[windows] = self._model_of(self.declared.at(moment))
            yield Phase(moment.timestamp(), models[windows])
            moment = rules.next_change(moment)

    def playback(self, start: float) -> Playback:
        has_dates = any(each.once for each in self.declared.time_rules.windows)
        return Playback(self.phases(start), _PATIENCE_FOR_DATES if has_dates else _PATIENCE_FOR_WEEKS)


def parse_scenarios(variables: JSON, alternatives: object) -> list[Scenario]:
    """Parse the inventory's variables, and then each entry of kueue_replay_scenarios, which replaces some of them."""
    inventory = Scenario.parse(INVENTORY, variables)
    scenarios, faults = [inventory], list[str]()
    for entry in _entries(alternatives):
        differing = {key.removeprefix(PREFIX): value for key, value in entry.items() if key != "name"}
        try:
            scenarios.append(inventory.with_variables(entry["name"], **differing))
        except InvalidInput as error:
            faults += (f"In the scenario {entry['name']}, {fault}" for fault in error.faults)
    raise_faults(faults)
    return scenarios


def _entries(raw: object) -> list[JSON]:
    """Check the alternatives, which are a list of named entries or a mapping by name."""
    variable = "kueue_replay_scenarios"
    fields = {PREFIX + name: anything for name in VARIABLES}
    if isinstance(raw, Mapping):
        raise_faults(mapping_of(record(fields, closed=True))(raw, variable))
        raw = [{"name": name, **entry} for name, entry in raw.items()]
    raise_faults(list_of(record({"name": text} | fields, required=["name"], closed=True))(raw, variable))
    entries = cast(list[JSON], raw)
    names = [INVENTORY, FOR_TARGET, *(entry["name"] for entry in entries)]
    raise_faults(f"{variable}: the name {shown(name)} is taken. Choose another." for name in repeated(names))
    if len(entries) > _MOST_SCENARIOS:
        raise InvalidInput(f"{variable}: found {len(entries)} scenarios. Give at most {_MOST_SCENARIOS}.")
    return entries


def _kueue_of(variables: JSON, declared: Declaration) -> KueueSetup:
    config, gates = (variables.get(name) or {} for name in ("controller_config", "controller_feature_gates"))
    faults = [*mapping_of(anything)(config, "kueue_controller_config")]
    faults += mapping_of(boolean)(gates, "kueue_controller_feature_gates")
    with collecting(faults):
        version = KueueVersion.parse(
            str(variables.get("chart_version") or DEFAULT_CHART_VERSION), "kueue_chart_version"
        )
    raise_faults(faults)
    given = {gate: bool(as_boolean(value)) for gate, value in gates.items()}
    return KueueSetup(
        version, merged(needed_config(declared), config), given | dict.fromkeys(needed_gates(declared), True)
    )
