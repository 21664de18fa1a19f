"""What a cluster says about budgets, charges and use."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from .._base.errors import Refused
from .._base.resources import CLAIM_TEMPLATE, LIMIT_RANGE, RESOURCE_FLAVOR, RUNTIME_CLASS
from .._inventory.shapes import Shape
from .._kube import Cluster, Forbidden
from .._kueue.cluster_queue import ClusterQueue
from .._kueue.flavors import Flavor
from .._kueue.pods.charge import ChargeContext, KueueRules
from .._kueue.pods.devices import ClaimTemplate
from .._records.applied_budget import applied_default_flavor
from .._records.names import DEFAULT_FLAVOR
from .._records.store import read_timetable
from .._records.timetable import ORDINARY
from .queues import read_cohorts, read_queues


def read_live_budgets(
    cluster: Cluster, cluster_queues: Mapping[str, str], *, ordinary: bool = False
) -> dict[str, ClusterQueue]:
    """Read the ClusterQueue of each queue key, with its flavors named as an inventory would name them.

    `ordinary` asks for the quotas that they have while no rule over time changes them.
    """
    queues = read_queues(cluster, set(cluster_queues.values()))
    if ordinary:
        queues = _with_ordinary_quotas(cluster, queues)
    if missing := sorted(set(cluster_queues.values()) - queues.keys()):
        raise Refused(
            f"This cluster publishes the ClusterQueue {' and '.join(missing)}, which does not exist, so its budget is "
            "unknown. Run gatehouse.kueue.rollout for the cluster's owner to restore it."
        )
    # By name, and without their topologies, since that is all that a submitter may read.
    named = {flavor for queue in queues.values() for flavor in queue.budgets}
    flavors = {name: Flavor.from_json(raw) for name, raw in cluster.get_many(RESOURCE_FLAVOR, named).items()}

    def as_declared(live: ClusterQueue) -> ClusterQueue:
        queue = live.with_flavors(lambda flavor: flavors.get(flavor.name, flavor))
        is_plain = len(queue.flavors) == 1 and applied_default_flavor(queue.live) in (None, *queue.budgets)
        return queue.with_flavors(lambda flavor: replace(flavor, name=DEFAULT_FLAVOR)) if is_plain else queue

    return {queue_key: as_declared(queues[name]) for queue_key, name in cluster_queues.items()}


def _with_ordinary_quotas(cluster: Cluster, queues: dict[str, ClusterQueue]) -> dict[str, ClusterQueue]:
    """The queues with their ordinary quotas. For someone who may not list queues, the present ones stand in."""
    with suppress(Forbidden):
        if (timetable := read_timetable(cluster)).rules.ordinary:
            everyone = timetable.queues_in(ORDINARY, read_queues(cluster), read_cohorts(cluster))
            return {name: everyone[name] for name in queues if name in everyone}
    return queues


def read_later_budgets(cluster: Cluster, budget: ClusterQueue) -> Iterator[ClusterQueue]:
    """Yield a live budget with each set of quotas that a rule over time will give it. Its cohort counts as unread."""
    live = ClusterQueue.from_json(budget.live)
    flavors = dict(zip(live.budgets, budget.flavors, strict=True))
    with suppress(Forbidden):
        timetable = read_timetable(cluster)
        for _begins, phase in timetable.later_phases(datetime.now(UTC)):
            for step in timetable.steps([live], phase).values():
                if step.groups != live.groups:
                    yield replace(budget, groups=step.groups).with_flavors(lambda flavor: flavors[flavor.name])


def read_charge_context(cluster: Cluster, shapes: Collection[Shape], rules: KueueRules) -> ChargeContext:
    """The RuntimeClasses, LimitRanges and ResourceClaimTemplates that bear on these shapes."""
    classes = cluster.get_many(RUNTIME_CLASS, {shape.pod.runtime_class for shape in shapes if shape.pod.runtime_class})
    limit_ranges = cluster.list_in(LIMIT_RANGE, {shape.namespace for shape in shapes if shape.namespace})
    context = ChargeContext.from_json(rules, classes.values(), limit_ranges)
    if any(shape.pod.claims for shape in shapes):
        # A submitter may not read them, and leaves its devices to Kueue.
        with suppress(Forbidden):
            return replace(context, claim_templates=read_claim_templates(cluster))
    return context


def read_claim_templates(cluster: Cluster) -> list[ClaimTemplate]:
    return [*map(ClaimTemplate.from_json, cluster.list(CLAIM_TEMPLATE))] if cluster.serves(CLAIM_TEMPLATE) else []
