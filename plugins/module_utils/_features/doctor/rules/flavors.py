"""Flavors whose nodes have fallen below their quota."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from ...._base.finding import Finding
from ...._inventory.capacity import flavor_findings
from ...._kueue.cluster_queue import ClusterQueue
from ...._kueue.pods.nodes import Supply
from ...._records.names import QueueNames


def shortage_findings(
    queues: Mapping[str, ClusterQueue], names: QueueNames, made_up: Collection[str], read_supply: Callable[[], Supply]
) -> Iterator[Finding]:
    """Give the warning of a plan for the nodes that are in service, unless an autoscaler adds more when needed.

    `made_up` are the resources that no node offers. The nodes are read only if some flavor has labels.
    """
    if not any(flavor.labels for queue in queues.values() for flavor in queue.flavors):
        return
    as_declared = {
        name: queue.with_flavors(lambda flavor: replace(flavor, name=names.unprefixed(flavor.name)))
        for name, queue in queues.items()
    }
    for finding in flavor_findings(
        as_declared, read_supply(), lambda resource: resource not in made_up, right_now=True
    ):
        step = "bring back the nodes with its labels, or lower it in kueue_queues and run the budgets playbook"
        yield Finding.warning("flavor_above_nodes", finding.what, step)
