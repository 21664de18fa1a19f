"""The integrations and feature gates that the queues and gated jobs require of the controller."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from ..._base.checks import as_boolean, did_you_mean, shown
from ..._base.errors import raise_faults
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.versions import CONCURRENT_GATE, GATED_BY_GATE, MINORS_OF_GATE, TOPOLOGY_GATE, KueueVersion
from ..gated_mark import GATED_KINDS
from ..queues.declared import takes_gated_jobs
from ..queues.inventory.budgets import parse_budgets
from ..settings import Settings

_GATED_KINDS = {kind.kind.lower(): kind.kind for kind in GATED_KINDS}


@dataclass(frozen=True)
class Requirements:
    kinds: list[str]
    """The kinds of job that Kueue must manage, beside those of kueue_integrations."""
    gates: dict[str, str]
    """The feature gates that must be on, each with a variable that needs it."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        variable, words = "kueue_gated_job_kinds", [word.strip() for word in settings.gated_job_kinds]
        raise_faults(
            f"{variable} holds {shown(word)}. {did_you_mean(word, _GATED_KINDS.values())}"
            for word in words
            if word.lower() not in _GATED_KINDS
        )
        partitions = parse_budgets(settings.queues, "kueue_queues") if settings.queues else {}
        askers = (
            [variable]
            if words
            else [f"kueue_queues.{n}.gated_jobs" for n, p in partitions.items() if takes_gated_jobs(p)]
        )
        gates = needed_gates(partitions, "kueue_queues") | ({GATED_BY_GATE: askers[0]} if askers else {})
        return cls([_GATED_KINDS[word.lower()] for word in words], gates)

    def gates_to_set(self, version: KueueVersion) -> dict[str, bool]:
        return {gate: True for gate in self.gates if not version.has_on_by_default(gate)}

    def version_faults(self, version: KueueVersion) -> Iterator[str]:
        fix = "Raise kueue_chart_version"
        return filter(None, (too_old_fault(asker, gate, version, fix) for gate, asker in self.gates.items()))

    def conflicts(self, gates: Mapping[str, object]) -> Iterator[str]:
        for gate, asker in self.gates.items():
            if as_boolean(gates.get(gate)) is False:
                yield f"kueue_controller_feature_gates.{gate} is off, and {asker} needs it. Remove one of them."


def needed_gates(partitions: Mapping[str, ClusterQueue], variable: str) -> dict[str, str]:
    """The gates without which Kueue would ignore a part of these queues, each with a setting that needs it."""
    gates: dict[str, str] = {}
    for name, partition in partitions.items():
        if partition.concurrent_admission:
            gates.setdefault(CONCURRENT_GATE, f"{variable}.{name}.concurrent_admission")
        for index, flavor in enumerate(partition.flavors):
            if flavor.topology_levels:
                gates.setdefault(TOPOLOGY_GATE, f"{variable}.{name}.flavors[{index}].topology")
    return gates


def too_old_fault(asker: str, gate: str, version: KueueVersion, fix: str) -> str | None:
    if version.knows(gate):
        return None
    return (
        f"{asker} needs Kueue 0.{min(MINORS_OF_GATE[gate])} or newer, and {version.text} is too old for it. "
        f"{fix}, or remove that setting."
    )
