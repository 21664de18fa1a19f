"""What a Workload would take of each flavor of its queue that suits it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from ..accounts import Units, in_units
from ..cluster_queue import ClusterQueue
from ..demand import Demand
from ..fit import charge_in, refusal


class FlavorRequest(NamedTuple):
    """What one pod set would take of one flavor."""

    position: int
    """The flavor's place in its resource group."""
    next_position: int
    """The place of the flavor after it, or 0 after the last."""
    usage: Units


class Choices(NamedTuple):
    """The flavors of one resource group that suit one pod set, which needs one of them."""

    pod_set: int
    flavors: list[FlavorRequest]


@lru_cache(maxsize=4096)
def flavor_requests(queue: ClusterQueue, demand: Demand) -> list[Choices]:
    """List the choices of each pod set in each resource group that it draws on."""
    return [
        Choices(
            number,
            [
                FlavorRequest(position, (position + 1) % len(group), in_units([(quota.flavor.name, charge)]))
                for position, quota in enumerate(group)
                if not refusal(queue, quota, pod_set, charge, if_empty=True)
            ],
        )
        for number, pod_set in enumerate(demand.pod_sets)
        for group in queue.groups
        if (charge := charge_in(group[0], pod_set))
    ]
