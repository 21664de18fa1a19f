"""Let the clusters in which a rehearsal has found nothing to change go through a rollout side by side."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ..._base.objects import JSON
from .agenda import Waves


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    """What one host has to do, and the results of its rehearsal. That of a task that did not run is empty."""

    stages: list[str]
    applies_toggle: bool
    release: JSON
    queues: JSON
    telemetry: JSON
    metric_filter: JSON
    live_checks: JSON
    toggle: JSON

    @property
    def is_settled(self) -> bool:
        """Whether all that the host has to do was rehearsed, and none of it would change anything."""
        due = [self.release, self.queues, self.telemetry] if "install" in self.stages else []
        due += [self.toggle] if self.applies_toggle else []
        return (
            all(result.get("would_change") is False for result in due)
            and not self.metric_filter.get("changed")
            and ("canary" not in self.stages or bool(self.live_checks.get("remembered")))
        )


def settled_hosts(cluster_waves: Waves, settled: Collection[str]) -> set[str]:
    """The hosts of the clusters in which every host is settled."""
    return {host for cluster in _split(cluster_waves) if {*cluster} <= {*settled} for host in cluster}


def with_one_wave_of(waves: Waves, settled: Collection[str], production: Collection[str]) -> Waves:
    """Move the settled hosts into one wave. It comes after the other waves without production, and before the rest.

    So production is still not reached before every change elsewhere has passed its gates.
    """
    others = [[host for host in wave if host not in settled] for wave in _split(waves)]
    in_order = [
        *(wave for wave in others if {*wave}.isdisjoint(production)),
        [host for host in waves.hosts if host in settled],
        *(wave for wave in others if not {*wave}.isdisjoint(production)),
    ]
    return Waves(hosts=[host for wave in in_order for host in wave], serial=[len(wave) for wave in in_order if wave])


def _split(waves: Waves) -> Iterator[list[str]]:
    return (waves.hosts[start:end] for start, end in pairwise(accumulate(waves.serial, initial=0)))
