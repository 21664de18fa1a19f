"""Review budgets and shapes, against each other and, when asked, against a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import asdict
from functools import partial

from ..._base.amounts import Amounts, as_strings, total
from ..._base.background import in_background
from ..._base.errors import InvalidInput, raise_faults
from ..._base.finding import Severity
from ..._base.names import COMPONENT_LABEL, is_ours
from ..._base.objects import JSON, labels_of, name_of, namespace_of
from ..._base.resources import CLUSTER_QUEUE, COHORT, NAMESPACE
from ..._inventory.capacity import account_findings, capacity_result, on_present_nodes, supply_findings
from ..._inventory.declaration import Declaration
from ..._inventory.declared import budgets_result, has_named_flavors
from ..._inventory.proposal import propose_budget
from ..._inventory.shapes import Assessment, assess, homeless_shapes, shape_warnings
from ..._kube import Cluster, Read
from ..._kube.api_errors import Forbidden
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.cohorts import Cohort
from ..._kueue.jobs import ON_A_NODE
from ..._kueue.kinds import POD
from ..._kueue.pods.charge import ChargeContext, KueueRules, pod_charge
from ..._kueue.pods.nodes import Supply
from ..._kueue.pods.pod_spec import PodSpec
from ..._live.budgets import read_charge_context, read_live_budgets
from ..._live.controller.configuration import read_kueue_rules
from ..._live.kueue_api import kueue_objects
from ..._live.supply import read_supply
from ..._records.names import ROLE_OF_QUEUE_KEY, QueueNames
from ..._records.records import ClusterRecord
from ..._records.store import read_cluster_record
from .aws_limits import with_aws_limits
from .rules.proposal import ProposalTerms
from .rules.request import BudgetRequest


def review_budgets(cluster: Cluster | None, request: BudgetRequest, warn: Callable[[str], None]) -> JSON:
    """The result of budget_info. If a shape cannot work it raises InvalidInput, with that result as its details."""
    prefix, shapes = request.variable_prefix, [shape for declared in request.shapes.values() for shape in declared]
    queues, context, supply = request.declared.sharing(), ChargeContext(), None
    unchecked = ["Nodes, NodePools, RuntimeClasses and LimitRanges were not read."]
    if cluster:
        coming_supply = in_background(read_supply, cluster, request.node_autoscaler)
        has_cohort = any(queue.cohort for queue in queues.values())
        reads: list[Read] = [lambda: read_kueue_rules(cluster, read_cluster_record(cluster).controller)]
        reads += [partial(cluster.list, kind) for kind in (CLUSTER_QUEUE, COHORT) if has_cohort]
        with cluster.prefetched(*reads):
            record = read_cluster_record(cluster)
            if has_cohort:
                queues = _beside_live_queues(cluster, request.declared, record)
            queues = queues or (
                read_live_budgets(cluster, record.published_queues.cluster_queues, ordinary=True)
                if record.published_queues
                else {}
            )
            context = read_charge_context(cluster, shapes, read_kueue_rules(cluster, record.controller))
        supply = coming_supply.result()
        queues = on_present_nodes(queues, supply)
        unchecked = [*_unchecked(queues, shapes, record, supply, prefix)]
    if context.claim_templates is None and any(shape.pod.claims for shape in shapes):
        unchecked.append("ResourceClaimTemplates were not read, so no device that a shape claims was counted.")
    raise_faults(homeless_shapes(request.shapes, queues, f"{prefix}shapes"))

    assessments = {
        name: [assess(shape, name, queues.get(name), context) for shape in declared]
        for name, declared in request.shapes.items()
    }
    assessed = [each for of_queue in assessments.values() for each in of_queue]
    findings = [*supply_findings(queues, request.shapes, supply, context, prefix)] if supply else []
    limits, not_from_aws = with_aws_limits(request.account_limits, request.aws_region, supply)
    findings += account_findings({name: queue.budget for name, queue in queues.items()}, assessments, limits)

    def messages(severity: Severity) -> list[str]:
        return [finding.what for finding in findings if finding.severity is severity]

    result = budgets_result(queues) | {
        "shapes": {
            name: [_shape_result(each, queues.get(name)) for each in found] for name, found in assessments.items()
        },
        "capacity": [capacity_result(finding) for finding in findings if finding.severity is not Severity.UNCHECKED],
        "account_limits": asdict(limits),
        "unchecked": unchecked + not_from_aws + messages(Severity.UNCHECKED),
    }
    if cluster and request.proposal:
        names = record.published_queues.names if record.published_queues else QueueNames()
        usage = _read_usage(cluster, request.proposal, names, context.rules)
        result["proposed_queues"] = dict(_proposal(request, request.proposal, usage, context, warn))

    slips = request.declared.warnings()
    for warning in (*slips, *shape_warnings(assessed), *messages(Severity.WARNING)):
        warn(warning)
    if faults := [fault for each in assessed for fault in each.faults] + messages(Severity.ERROR):
        error = InvalidInput(*faults)
        error.details |= result
        raise error
    return result


def _beside_live_queues(cluster: Cluster, declared: Declaration, record: ClusterRecord) -> dict[str, ClusterQueue]:
    """Work out what the declared queues can borrow, counting other people's queues and cohorts in the cluster.

    Queues of ours that the declaration no longer has will not lend.
    """
    published = record.published_queues.role_of_queue if record.published_queues else {}
    try:
        queues = [*kueue_objects(cluster, CLUSTER_QUEUE)]
        cohorts = [Cohort.from_json(each) for each in kueue_objects(cluster, COHORT) if not is_ours(each)]
    except Forbidden:
        return declared.all_queues
    return declared.sharing(
        (ClusterQueue.from_json(each) for each in queues if name_of(each) not in published), cohorts
    )


def _unchecked(queues: Sized, shapes: Sized, record: ClusterRecord, supply: Supply, prefix: str) -> Iterator[str]:
    if not queues:
        yield "No budget was checked: none was given, and the cluster has not published its queues."
    elif not shapes:
        yield f"No shape was checked: {prefix}shapes is empty."
    if shapes and not record.controller:
        yield "Kueue is not installed yet, so charges assume a current release with no resource settings."
    if not supply.has_karpenter:
        yield "No NodePool was checked: the cluster has no Karpenter."


def _proposal(
    request: BudgetRequest,
    terms: ProposalTerms,
    usage: Mapping[str, Amounts],
    context: ChargeContext,
    warn: Callable[[str], None],
) -> Iterator[tuple[str, JSON]]:
    for name in dict.fromkeys([*ROLE_OF_QUEUE_KEY, *terms.patterns]):
        if name not in usage:
            warn(
                f"No Pod runs in the namespaces of {name}, so its proposed budget is only a minimum. "
                f"Name them in {request.variable_prefix}propose.namespaces.{name}, or ask at a busier time."
            )
        charges = [assess(shape, name, None, context).requests for shape in request.shapes.get(name, ())]
        yield name, as_strings(propose_budget(usage.get(name, {}), charges, terms.headroom_percent))


def _shape_result(assessment: Assessment, queue: ClusterQueue | None) -> JSON:
    return {
        "name": assessment.shape.name,
        "pods": assessment.shape.pod_count,
        "requests": as_strings(assessment.requests),
        "uncovered": list(assessment.uncovered),
        "fit": assessment.fit,
        "limited_by": assessment.limited_by,
    } | ({"flavors": assessment.flavors} if queue and has_named_flavors(queue) else {})


def _read_usage(cluster: Cluster, terms: ProposalTerms, names: QueueNames, rules: KueueRules) -> dict[str, Amounts]:
    """Sum what Kueue would charge for the Pods that are on a node now, for each queue that has any."""
    queue_key_of = {
        name_of(namespace): queue_key
        for namespace in cluster.list(NAMESPACE, metadata_only=True)
        if (queue_key := terms.queue_key_of(name_of(namespace), _role_of(namespace, names)))
    }
    usage: dict[str, Amounts] = {}
    for pod in cluster.list(POD, fields=ON_A_NODE):
        if queue_key := queue_key_of.get(namespace_of(pod)):
            usage[queue_key] = total([usage.get(queue_key, {}), pod_charge(PodSpec.from_json(pod["spec"]), rules)])
    return usage


def _role_of(namespace: JSON, names: QueueNames) -> str | None:
    """Read a namespace's role. Before enrollment a job's namespace has the same word in its component label."""
    labels = labels_of(namespace)
    return labels.get(names.role_label) or labels.get(COMPONENT_LABEL)
