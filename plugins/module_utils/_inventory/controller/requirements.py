"""The integrations, feature gates and configuration that the queues and gated jobs require of the controller."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from ..._base.checks import as_boolean, did_you_mean, shown
from ..._base.errors import raise_faults
from ..._base.objects import JSON, dig
from ..._base.resources import CLUSTER_QUEUE
from ..._kueue.cluster_queue import FAIR_STRATEGIES, ClusterQueue
from ..._kueue.cohorts import Cohort
from ..._kueue.versions import CONCURRENT_GATE, GATED_BY_GATE, TOPOLOGY_GATE, KueueVersion
from ..._records.gated_mark import GATED_KINDS
from ..declaration import Declaration
from ..declared import takes_gated_jobs
from ..settings import PREFIX, ControllerSettings

_FAIR_SHARING = {"fairSharing": {"preemptionStrategies": [*FAIR_STRATEGIES]}}
_GATED_KINDS = {kind.kind.lower(): kind.kind for kind in GATED_KINDS}


@dataclass(frozen=True)
class Requirements:
    """What Kueue's controller must have for the declared queues and gated jobs to work."""

    kinds: list[str]
    """The kinds of job that Kueue must manage, beside those of kueue_integrations."""
    gates: dict[str, str]
    """The feature gates that must be on, each with a variable that needs it."""
    config: JSON = field(default_factory=dict)
    """A part of Kueue's configuration, which kueue_controller_config may change."""

    @classmethod
    def of(cls, settings: ControllerSettings) -> Self:
        variable, words = "kueue_gated_job_kinds", [word.strip() for word in settings.gated_job_kinds]
        raise_faults(
            f"{variable} holds {shown(word)}. {did_you_mean(word, _GATED_KINDS.values())}"
            for word in words
            if word.lower() not in _GATED_KINDS
        )
        declared = Declaration.parse(vars(settings), PREFIX)
        gated = (f"kueue_queues.{name}.gated_jobs" for name, each in declared.queues.items() if takes_gated_jobs(each))
        asker = variable if words else next(gated, None)
        gates = needed_gates(declared) | ({GATED_BY_GATE: asker} if asker else {})
        return cls([_GATED_KINDS[word.lower()] for word in words], gates, needed_config(declared))

    def gates_to_set(self, version: KueueVersion) -> dict[str, bool]:
        return {gate: True for gate in self.gates if not version.has_on_by_default(gate)}

    def version_faults(self, version: KueueVersion) -> Iterator[str]:
        fix = "Raise kueue_chart_version"
        return filter(None, (too_old_fault(asker, gate, version, fix) for gate, asker in self.gates.items()))

    def conflicts(self, gates: Mapping[str, object]) -> Iterator[str]:
        for gate, asker in self.gates.items():
            if as_boolean(gates.get(gate)) is False:
                yield f"kueue_controller_feature_gates.{gate} is off, and {asker} needs it. Remove one of them."


def needed_gates(declared: Declaration) -> dict[str, str]:
    """The gates without which Kueue would ignore a part of these queues, each with a setting that needs it."""
    gates: dict[str, str] = {}
    for name, queue in declared.all_queues.items():
        is_written = name not in declared.queues
        asker = f"{CLUSTER_QUEUE.describe(queue.name)} of kueue_manifests" if is_written else f"kueue_queues.{name}"
        if queue.concurrent_admission:
            gates.setdefault(CONCURRENT_GATE, asker if is_written else f"{asker}.concurrent_admission")
        for index, flavor in enumerate(queue.flavors):
            if flavor.has_topology:
                gates.setdefault(TOPOLOGY_GATE, asker if is_written else f"{asker}.flavors[{index}].topology")
    return gates


def needed_config(declared: Declaration) -> JSON:
    """The part of Kueue's configuration without which it would ignore a part of these queues."""
    return _FAIR_SHARING if weighted_by(declared) else {}


def weighted_by(declared: Declaration) -> str | None:
    """The first weight, if there is one. Kueue ignores weights unless fair sharing is configured."""
    holders: list[ClusterQueue | Cohort] = [*declared.all_queues.values(), *declared.all_cohorts.values()]
    weighted = (each for each in holders if dig(each.other_spec, "fairSharing", "weight") is not None)
    return next((f"The weight of {each.name}" for each in weighted), None)


def shares_fairly(config: JSON) -> bool:
    """Say whether a configuration of Kueue turns fair sharing on. Only v1beta1 has an `enable` switch for it."""
    return config.get("fairSharing") is not None and dig(config, "fairSharing", "enable", default=True) is True


def fair_strategies_of(config: JSON, *, turned_on: bool = False) -> list[str]:
    """The preemption strategies of fair sharing: none if it is off, and is not about to be `turned_on`."""
    strategies = dig(config, "fairSharing", "preemptionStrategies") or [*FAIR_STRATEGIES]
    return strategies if turned_on or shares_fairly(config) else []


def too_old_fault(asker: str, gate: str, version: KueueVersion, fix: str) -> str | None:
    if version.knows(gate):
        return None
    first = next(later for later in version.later_releases() if later.knows(gate))
    return (
        f"{asker} needs Kueue 0.{first.minor} or newer, and {version.text} is too old for it. "
        f"{fix}, or remove that setting."
    )
