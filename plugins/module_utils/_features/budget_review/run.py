"""Review budgets and shapes, against each other and, when asked, against a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from ..._base.amounts import Amounts, as_strings, total
from ..._base.errors import InvalidInput, raise_faults
from ..._base.finding import Finding, Severity
from ..._base.names import COMPONENT_LABEL
from ..._base.objects import JSON, labels_of, name_of, namespace_of
from ..._base.resources import NAMESPACE
from ..._kube import Cluster
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.kinds import POD
from ..._kueue.pods.charge import KueueRules, Surroundings, pod_charge
from ..._kueue.pods.nodes import Supply
from ..._kueue.pods.pod_spec import PodSpec
from ..._site.controller.configuration import read_kueue_rules
from ..._site.names import ROLE_OF_PARTITION, QueueNames
from ..._site.queues.budget_reads import read_live_budgets, read_surroundings
from ..._site.queues.declared import budgets_result, has_named_flavors
from ..._site.queues.inventory.budgets import budget_warnings
from ..._site.queues.shapes import Assessment, assess, homeless_shapes, shape_warnings
from ..._site.record_store import read_cluster_record
from ..._site.supply import read_node_pools, read_nodes, runs_cluster_autoscaler
from .rules.capacity import account_findings, budget_findings, capacity_result, flavor_findings, shape_findings
from .rules.proposal import ProposalTerms, propose_budget
from .rules.request import BudgetRequest


@dataclass(frozen=True)
class _Facts:
    """What a review has to go on. Without a cluster that is the given budgets alone."""

    budgets: dict[str, ClusterQueue]
    unchecked: list[str]
    surroundings: Surroundings = field(default_factory=Surroundings)
    supply: Supply | None = None
    usage: dict[str, Amounts] = field(default_factory=dict)


def review_budgets(connect: Callable[[], Cluster], request: BudgetRequest, warn: Callable[[str], None]) -> JSON:
    """The result of budget_info. If a shape cannot work it raises InvalidInput, with that result as its details."""
    facts = _read_facts(connect(), request) if request.check_cluster else _given_facts(request)
    raise_faults(homeless_shapes(request.shapes, facts.budgets, f"{request.variable_prefix}shapes"))
    assessments = {
        partition: [assess(shape, partition, facts.budgets.get(partition), facts.surroundings) for shape in shapes]
        for partition, shapes in request.shapes.items()
    }
    assessed = [each for of_partition in assessments.values() for each in of_partition]
    findings = [
        *_supply_findings(request, facts),
        *account_findings(
            {name: queue.budget for name, queue in facts.budgets.items()}, assessments, request.account_limits
        ),
    ]

    def messages(severity: Severity) -> list[str]:
        return [finding.what for finding in findings if finding.severity == severity]

    flavored = {name for name, partition in facts.budgets.items() if has_named_flavors(partition)}
    result = budgets_result(facts.budgets) | {
        "shapes": {
            name: [_shape_result(each) | ({"flavors": each.flavors} if name in flavored else {}) for each in assessed]
            for name, assessed in assessments.items()
        },
        "capacity": [capacity_result(finding) for finding in findings if finding.severity is not Severity.UNCHECKED],
        "unchecked": facts.unchecked + messages(Severity.UNCHECKED),
    }
    if request.proposal is not None:
        result["proposed_queues"] = _as_strings(_proposal(request, request.proposal, facts, warn))

    slips = budget_warnings(request.budgets or {}, f"{request.variable_prefix}queues")
    for warning in (*slips, *shape_warnings(assessed), *messages(Severity.WARNING)):
        warn(warning)
    if faults := [fault for each in assessed for fault in each.faults] + messages(Severity.ERROR):
        error = InvalidInput(*faults)
        error.details |= result
        raise error
    return result


def _given_facts(request: BudgetRequest) -> _Facts:
    return _Facts(request.budgets or {}, ["Nodes, NodePools, RuntimeClasses and LimitRanges were not read."])


def _read_facts(cluster: Cluster, request: BudgetRequest) -> _Facts:
    record = read_cluster_record(cluster)
    shapes = [shape for declared in request.shapes.values() for shape in declared]
    unchecked = []

    budgets = request.budgets or (
        read_live_budgets(cluster, record.destinations.cluster_queues) if record.destinations else {}
    )
    if not budgets:
        unchecked.append("No budget was checked: none was given, and the cluster has not published its queues.")
    elif not shapes:
        unchecked.append(f"No shape was checked: {request.variable_prefix}shapes is empty.")

    rules = read_kueue_rules(cluster, record.controller) if record.controller else KueueRules()
    if shapes and not record.controller:
        unchecked.append("Kueue is not installed yet, so charges assume a current release with no resource settings.")

    pools = read_node_pools(cluster)
    if pools is None:
        unchecked.append("No NodePool was checked: the cluster has no Karpenter.")
    autoscaled = runs_cluster_autoscaler(cluster) if request.node_autoscaler is None else request.node_autoscaler

    names = record.destinations.names if record.destinations else QueueNames()
    return _Facts(
        budgets=budgets,
        unchecked=unchecked,
        surroundings=read_surroundings(cluster, shapes, rules),
        supply=Supply(read_nodes(cluster), pools or (), autoscaled),
        usage=read_usage(cluster, request.proposal, names, rules) if request.proposal else {},
    )


def _supply_findings(request: BudgetRequest, facts: _Facts) -> Iterator[Finding]:
    if facts.supply is not None:
        yield from shape_findings(
            facts.budgets, request.shapes, facts.supply, facts.surroundings, request.variable_prefix
        )
        yield from flavor_findings(facts.budgets, facts.supply)
        yield from budget_findings(facts.budgets, request.shapes, facts.supply, facts.surroundings)


def _proposal(
    request: BudgetRequest, terms: ProposalTerms, facts: _Facts, warn: Callable[[str], None]
) -> dict[str, Amounts]:
    proposed = {}
    for partition in dict.fromkeys([*ROLE_OF_PARTITION, *terms.patterns]):
        if partition not in facts.usage:
            warn(
                f"No Pod runs in the namespaces of {partition}, so its proposed budget is only a minimum. "
                f"Name them in {request.variable_prefix}propose.namespaces.{partition}, or ask at a busier time."
            )
        shapes = request.shapes.get(partition, ())
        charges = [assess(shape, partition, None, facts.surroundings).requests for shape in shapes]
        proposed[partition] = propose_budget(facts.usage.get(partition, {}), charges, terms.headroom_percent)
    return proposed


def _shape_result(assessment: Assessment) -> JSON:
    return {
        "name": assessment.shape.name,
        "pods": assessment.shape.pod_count,
        "requests": as_strings(assessment.requests),
        "uncovered": list(assessment.uncovered),
        "fit": assessment.fit,
        "limited_by": assessment.limited_by,
    }


def _as_strings(budgets: Mapping[str, Amounts]) -> dict[str, dict[str, str]]:
    return {partition: as_strings(budget) for partition, budget in budgets.items()}


_ON_A_NODE = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


def read_usage(cluster: Cluster, terms: ProposalTerms, names: QueueNames, rules: KueueRules) -> dict[str, Amounts]:
    """What Kueue would charge for the Pods that hold a node now, for each partition that has any."""
    partition_of = {
        name_of(namespace): partition
        for namespace in cluster.list(NAMESPACE, metadata_only=True)
        if (partition := terms.partition_of(name_of(namespace), _role_of(namespace, names)))
    }
    usage: dict[str, Amounts] = {}
    for pod in cluster.list(POD, fields=_ON_A_NODE):
        if partition := partition_of.get(namespace_of(pod)):
            usage[partition] = total([usage.get(partition, {}), pod_charge(PodSpec.from_json(pod["spec"]), rules)])
    return usage


def _role_of(namespace: JSON, names: QueueNames) -> str | None:
    """Before enrollment there is no role label, but job namespaces carry the same word as their component."""
    labels = labels_of(namespace)
    return labels.get(names.role_label) or labels.get(COMPONENT_LABEL)
