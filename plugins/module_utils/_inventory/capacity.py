"""Budgets and shapes against what the cluster and the cloud account can supply.

Kueue compares a quota with nothing: what it admits beyond the supply reserves its quota and stays Pending. The
exception is a flavor with a topology, where it admits only what the nodes have room for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from .._base.amounts import Amounts, above_zero, in_order, is_accelerator, is_gpu, total
from .._base.errors import some_of
from .._base.finding import Finding, Severity
from .._base.objects import JSON
from .._base.quantity import ZERO, Quantity
from .._kueue.cluster_queue import ClusterQueue
from .._kueue.flavors import Flavor
from .._kueue.pods.charge import ChargeContext, as_created, pod_requests
from .._kueue.pods.nodes import ANYWHERE, Supply, describe_obstacles
from .._kueue.pods.placement import DEFAULT_TOLERATIONS, Placement, extended_resource_tolerations
from .._records.names import DEFAULT_FLAVOR
from .declared import plain_queue
from .queues.budgets import AccountLimits
from .shapes import Assessment, Shape, assess

Queues = Mapping[str, ClusterQueue]
Shapes = Mapping[str, Sequence[Shape]]
PodDemand = tuple[Amounts, Placement]


class _Claim(NamedTuple):
    """The start of a message about an amount that is above the supply."""

    words: str
    queue_key: str | None = None
    narrowing: str = ""
    """Which of the nodes were counted."""


def on_present_nodes(queues: Queues, supply: Supply) -> dict[str, ClusterQueue]:
    """Tell the queues' flavors the nodes, if no autoscaler can add any, so that a topology is checked against them."""
    is_fixed = supply.nodes and not (supply.pools or supply.has_other_autoscaler)
    on_nodes = partial(replace, nodes=supply.nodes)
    return {name: queue.with_flavors(on_nodes) if is_fixed else queue for name, queue in queues.items()}


def supply_findings(
    queues: Queues, shapes: Shapes, supply: Supply, context: ChargeContext, variable_prefix: str
) -> Iterator[Finding]:
    yield from shape_findings(queues, shapes, supply, context, variable_prefix)
    # What no node at all offers is for budget_findings to judge.
    yield from flavor_findings(queues, supply, lambda resource: supply.ceiling(resource) != ZERO)
    yield from budget_findings(queues, shapes, supply, context)


def shape_findings(
    queues: Queues, shapes: Shapes, supply: Supply, context: ChargeContext, variable_prefix: str = ""
) -> Iterator[Finding]:
    """Report each shape that no present node of a flavor could run, and whether a future one might."""
    for name, declared in shapes.items():
        queue = queues.get(name) or plain_queue(name, {})
        for shape in declared:
            findings = [
                _shape_finding(
                    replace(shape, path=f"In flavor {flavor.name}, {shape.path}") if flavor.labels else shape,
                    flavor,
                    name,
                    _supply_of(queue, flavor, supply),
                    context,
                    variable_prefix,
                )
                for flavor in _flavors_for(shape, name, queue, context)
            ]
            # It runs somewhere. Admitted to one of the other flavors, it reserves that quota and stays Pending.
            runs = any(finding is None or finding.severity is not Severity.ERROR for finding in findings)
            for finding in dict.fromkeys(filter(None, findings)):
                is_excused = runs and finding.severity is Severity.ERROR
                yield finding._replace(severity=Severity.WARNING) if is_excused else finding


def flavor_findings(
    queues: Queues, supply: Supply, is_judged: Callable[[str], bool], *, right_now: bool = False
) -> Iterator[Finding]:
    """Report each flavor whose budgets, in all queues together, are above what the nodes with its labels can hold.

    `is_judged` chooses the resources. `right_now` counts only the nodes that are in service, and passes over a flavor
    to which an autoscaler could add any amount.
    """
    uses = {flavor.name: (queue, flavor) for queue in queues.values() for flavor in queue.flavors}
    for name, (queue, flavor) in uses.items():
        if flavor.has_topology or not flavor.labels:
            continue
        anywhere_in_it = ANYWHERE.combined_with(flavor.placement)
        labelled = _supply_of(queue, flavor, supply).suited_to([({}, anywhere_in_it)])
        if right_now and labelled.has_other_autoscaler:
            continue
        narrowing = " with its labels"
        if right_now and (out := [node.name for node in labelled.nodes if not node.is_in_service]):
            labelled = replace(labelled, nodes=tuple(node for node in labelled.nodes if node.is_in_service))
            narrowing += f", without the cordoned or unready {some_of(out)},"
        claim = _Claim(f"The flavor {name} allows", narrowing=narrowing)
        for resource, amount in in_order(total(each.budgets.get(name, {}) for each in queues.values())).items():
            if is_judged(resource):
                yield from _above_supply(claim, resource, amount, labelled)


def budget_findings(queues: Queues, shapes: Shapes, supply: Supply, context: ChargeContext) -> Iterator[Finding]:
    """Report each budget that is above what the nodes and NodePools can ever hold, alone or with the others."""
    budgets = {name: _blind_budget(queue) for name, queue in queues.items()}
    if budgets and not supply.nodes and not supply.pools:
        yield _finding(
            "nodes", Severity.UNCHECKED, "Budgets were not compared with capacity: the cluster has no nodes now."
        )
        return
    workers = replace(supply, nodes=tuple(node for node in supply.nodes if node.is_worker))
    pods = {
        name: [
            pod_at_best(shape, flavor, context)
            for shape in shapes.get(name, ())
            for flavor in _flavors_for(shape, name, queue, context)
        ]
        for name, queue in queues.items()
    }
    suited = {name: _suited_to_queue(queue, pods[name], supply) for name, queue in queues.items()}

    unbounded = []
    for resource, combined in in_order(total(budgets.values())).items():
        if resource in context.rules.made_up:
            continue
        findings = []
        for queue_key, budget in budgets.items():
            narrowed = (suited[queue_key].nodes or suited[queue_key].pools) and any(
                resource in requests for requests, _count in pods[queue_key]
            )
            usable = suited[queue_key] if narrowed else workers
            narrowing = "" if usable == workers else " that suit its shapes"
            claim = _Claim(f"The {queue_key} budget allows", queue_key, narrowing)
            findings += _above_supply(claim, resource, budget.get(resource, ZERO), usable)
        yield from findings or _above_supply(_Claim("The budgets together allow"), resource, combined, workers)
        if combined and workers.ceiling(resource) is None:
            unbounded.append(resource)
    if unbounded:
        message = f"The budgets' {', '.join(unbounded)} met no ceiling: a NodePool sets no limit on that."
        yield _finding("karpenter", Severity.UNCHECKED, message)


def account_findings(
    budgets: Mapping[str, Amounts], assessments: Mapping[str, Sequence[Assessment]], limits: AccountLimits
) -> Iterator[Finding]:
    """Report the budgets and shapes that are above the cloud account's ceilings."""
    combined = total(budgets.values())
    counted_by: dict[str, Callable[[str], bool]] = {"vcpus": lambda resource: resource == "cpu", "gpus": is_gpu}
    for name, counts in counted_by.items():
        if (ceiling := getattr(limits, name)) is None:
            continue
        claims = [("The budgets together allow", None, combined)] + [
            (f"{each.shape} needs", queue_key, each.requests)
            for queue_key, assessed in assessments.items()
            for each in assessed
        ]
        for claimant, queue_key, amounts in claims:
            resources = [resource for resource in amounts if counts(resource)]
            claimed = sum((amounts[resource] for resource in resources), ZERO)
            if claimed > Quantity(Fraction(ceiling)):
                message = (
                    f"{claimant} {claimed} of {' and '.join(resources)}, and the account's {name} limit is {ceiling}. "
                    "Work beyond it is admitted and stays Pending. Ask for less, or have the limit raised."
                )
                yield _finding("account", Severity.WARNING, message, queue_key, resources[0])

    if limits.subnet_addresses is not None and budgets:
        yield from _address_findings(budgets, assessments, limits.subnet_addresses)
    if missing := [field.name for field in fields(limits) if getattr(limits, field.name) is None]:
        yield _finding("account", Severity.UNCHECKED, f"No account limit was given for {', '.join(missing)}.")


def pod_at_best(shape: Shape, flavor: Flavor, context: ChargeContext) -> PodDemand:
    """What a Pod of the shape needs of a node once it is admitted to the flavor, in a cluster that helps it most."""
    return _at_best(*_demand(shape, flavor, context))


def _suited_to_queue(queue: ClusterQueue, pods: list[PodDemand], supply: Supply) -> Supply:
    """Select the nodes that suit a queue's shapes, if any do, and those of its quota that no shape speaks for.

    A queue that has a flavor or an accelerator expects work there, even if none of its shapes is such work.
    """
    suited = supply.suited_to(pods)
    if not (suited.nodes or suited.pools):
        return suited
    requested = {name for requests, _placement in pods for name in requests}
    unshaped: list[PodDemand] = [
        ({name: Quantity(Fraction(1))}, ANYWHERE)
        for name in above_zero(queue.budget).keys() - requested
        if is_accelerator(name)
    ]
    for quota in (quota for quota in queue.quotas if quota.flavor.labels):
        in_flavor: PodDemand = ({}, ANYWHERE.combined_with(quota.flavor.placement))
        shaped = supply.suited_to([in_flavor]).suited_to([pod for pod in pods if pod[0].keys() & quota.nominal.keys()])
        if not (shaped.nodes or shaped.pools):
            unshaped.append(in_flavor)
    return supply.suited_to([*pods, *unshaped]) if unshaped else suited


def _blind_budget(queue: ClusterQueue) -> Amounts:
    """The part of a queue's budget that Kueue hands out without looking at the nodes."""
    return total(quota.nominal for quota in queue.quotas if not quota.flavor.has_topology)


def _flavors_for(shape: Shape, name: str, queue: ClusterQueue, context: ChargeContext) -> list[Flavor]:
    """List the flavors that Kueue can give a shape. It gives none of a resource group that the shape does not use.

    A shape without any is judged in the default flavor. A group that adds nothing to a Pod is not judged beside one
    that does, since the Pod gets the labels and tolerations of both.
    """
    admitting = {flavor for flavor, fit in assess(shape, name, queue, context).flavors.items() if fit is not None}
    groups = [[quota.flavor for quota in group if quota.flavor.name in admitting] for group in queue.groups]
    placing = [group for group in groups if any(flavor.placement != Placement() for flavor in group)]
    return [flavor for group in placing or groups for flavor in group] or [Flavor(DEFAULT_FLAVOR)]


def _supply_of(queue: ClusterQueue, flavor: Flavor, supply: Supply) -> Supply:
    """Return the supply of one flavor. A provisioning check counts as an autoscaler, since it asks one for nodes."""
    provisions = any(check.provisioning and check.applies_to(flavor) for check in queue.checks)
    return replace(supply, has_other_autoscaler=True) if provisions else supply


def _demand(shape: Shape, flavor: Flavor, context: ChargeContext) -> PodDemand:
    pod = as_created(shape.pod, shape.namespace, context)
    requests = above_zero(pod_requests(pod))
    return requests, pod.placement.combined_with(flavor.placement).combined_with(DEFAULT_TOLERATIONS)


def _at_best(requests: Amounts, placement: Placement) -> PodDemand:
    """Add the tolerations that some clusters give a Pod. No API tells whether this one does."""
    return requests, placement.combined_with(extended_resource_tolerations(requests))


def _shape_finding(
    shape: Shape, flavor: Flavor, queue_key: str, supply: Supply, context: ChargeContext, variable_prefix: str
) -> Finding | None:
    runtime_class = shape.pod.runtime_class
    if runtime_class is not None and runtime_class not in context.runtime_classes:
        message = (
            f"{shape} can never run: its RuntimeClass {runtime_class!r} does not exist. "
            "Create that class, or change runtimeClassName."
        )
        return _finding("nodes", Severity.ERROR, message, queue_key)

    demand = _demand(shape, flavor, context)
    if any(node.obstacle(*demand) is None for node in supply.nodes):
        return None
    if pool := next((pool for pool in supply.suited_to([demand]).pools if not pool.doubtful_label(*demand)), None):
        message = (
            f"{shape} fits no present node. NodePool {pool.name} allows it, "
            "but whether the cloud offers such an instance was not checked."
        )
        return _finding("karpenter", Severity.UNCHECKED, message, queue_key)
    if doubt := _doubt(supply, *demand):
        return _finding("karpenter" if supply.pools else "nodes", Severity.WARNING, f"{shape} {doubt}", queue_key)
    if not supply.nodes and not supply.pools:
        return _finding(
            "nodes", Severity.UNCHECKED, f"{shape} was not compared with a node: the cluster has none now.", queue_key
        )

    obstacles = describe_obstacles(supply, *_at_best(*demand))
    if supply.has_other_autoscaler:
        message = f"{shape} fits no present node ({obstacles}). Whether the autoscaler can add one was not checked."
        return _finding("nodes", Severity.UNCHECKED, message, queue_key)
    message = (
        f"{shape} can never run: {obstacles}. Change the shape, or add nodes or a NodePool that suit it. "
        f"If another autoscaler adds such nodes, set {variable_prefix}node_autoscaler: true."
    )
    return _finding("karpenter" if supply.pools else "nodes", Severity.ERROR, message, queue_key)


def _doubt(supply: Supply, requests: Amounts, placement: Placement) -> str | None:
    """Explain what a Pod that nothing is sure to take depends on, which cannot be read from the cluster."""
    if pool := next(iter(supply.suited_to([(requests, placement)]).pools), None):
        return (
            f"may never run: NodePool {pool.name} does not set the label {pool.doubtful_label(requests, placement)}, "
            "and this Karpenter may not know it. Check its spelling, or add it to the pool's requirements."
        )
    at_best = supply.suited_to([_at_best(requests, placement)])
    if tainted := at_best.nodes or at_best.pools:
        taint = placement.untolerated(tainted[0].taints)[0]
        return (
            f"does not tolerate the taint {taint} of the nodes that suit it. It runs only if the API server's plugin "
            f"ExtendedResourceToleration is on, which cannot be checked. To be sure, give it the toleration "
            f"{{key: {taint.key}, operator: Exists}}."
        )
    return None


def _above_supply(claim: _Claim, resource: str, amount: Quantity, supply: Supply) -> list[Finding]:
    ceiling = supply.ceiling(resource)
    if ceiling is None or amount <= ceiling:
        return []
    suppliers = "the nodes and NodePool limits" if supply.pools else "the nodes"
    consequence = (
        "Make sure that the autoscaler can add the rest."
        if supply.has_other_autoscaler
        else "Work beyond that is admitted and stays Pending. Lower the budget, or add capacity."
    )
    message = f"{claim.words} {amount} of {resource}, and {suppliers}{claim.narrowing} come to {ceiling}. {consequence}"
    return [_finding("karpenter" if supply.pools else "nodes", Severity.WARNING, message, claim.queue_key, resource)]


def _address_findings(
    budgets: Mapping[str, Amounts], assessments: Mapping[str, Sequence[Assessment]], addresses: int
) -> Iterator[Finding]:
    most_pods = {queue_key: _most_pods(budget, assessments.get(queue_key, ())) for queue_key, budget in budgets.items()}
    pods = sum(number for number in most_pods.values() if number is not None)
    if pods > addresses:
        message = (
            f"The budgets admit up to {pods} Pods at once, and the account's subnet_addresses limit is {addresses}. "
            "Pods beyond it get no address. Add pods to the budgets to cap their number, or widen the subnets."
        )
        yield _finding("account", Severity.WARNING, message, resource="pods")
    if uncounted := [queue_key for queue_key, number in most_pods.items() if number is None]:
        message = (
            f"Subnet addresses were not counted for {', '.join(uncounted)}: no shape or pods budget bounds the Pods."
        )
        yield _finding("account", Severity.UNCHECKED, message)


def _most_pods(budget: Amounts, assessments: Sequence[Assessment]) -> int | None:
    """Count the Pods that a queue admits when it is full of the shape that gives the most."""
    numbers = [each.fit * each.shape.pod_count for each in assessments if each.fit is not None]
    if numbers and len(numbers) == len(assessments):
        return max(numbers)
    return int(budget["pods"].value) if "pods" in budget else None


def _finding(
    check: str, severity: Severity, what: str, queue: str | None = None, resource: str | None = None
) -> Finding:
    """Make a finding. `check` is what the budget was compared with: nodes, karpenter or account."""
    return Finding(check, what, severity=severity, queue=queue, resource=resource)


def capacity_result(finding: Finding) -> JSON:
    about = {"partition": finding.queue, "resource": finding.resource}
    return {"check": finding.code, "severity": finding.severity.value, "message": finding.what, **about}
