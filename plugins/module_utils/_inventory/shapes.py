"""Shapes, the pod specs that must be admissible, and how each one fares against its budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from .._base.amounts import Amounts, in_order, total
from .._base.checks import Check, count, list_of, record, shown, text
from .._base.errors import raise_faults
from .._base.objects import JSON, dig
from .._base.resources import CRON_JOB
from .._kueue.cluster_queue import ClusterQueue, Quota
from .._kueue.demand import Demand, PodSet, TopologyRequest, read_topology, topology_request
from .._kueue.fit import Refusal, charge_in, misfit, refusal, uncovered
from .._kueue.kinds import DEPLOYMENT, JOB, KINDS, POD
from .._kueue.labels import MIN_PARALLELISM_ANNOTATION
from .._kueue.pods.charge import ChargeContext, as_created, as_kueue_sees, objections, pod_charge, pod_requests
from .._kueue.pods.devices import Claims
from .._kueue.pods.limit_ranges import LimitRanges
from .._kueue.pods.pod_spec import PodSpec, Resources, pod_spec_faults
from .._records.names import DEFAULT_FLAVOR
from .declared import has_named_flavors
from .queues.budgets import by_queue_key, unknown_queue_fault


@dataclass(frozen=True)
class Shape:
    """A Pod, or a number of like Pods, that a queue must be able to admit."""

    path: str
    """Where it was declared, such as `shapes.runners[0]`."""
    pod: PodSpec
    name: str | None = None
    namespace: str | None = None
    pod_count: int = 1
    fewest_pods: int = 1
    """The smallest number of its Pods that Kueue admits in one go."""
    charged_as_pods: bool = False
    """Whether Kueue meets its Pods only after the API server has completed them, and never reads a template."""
    topology: TopologyRequest | None = None

    def __str__(self) -> str:
        return f"{self.path} ({self.name})" if self.name else self.path


@dataclass(frozen=True)
class Assessment:
    """What one shape is charged in one queue, and how many of it fit."""

    shape: Shape
    requests: Amounts
    """The charge for all of its Pods."""
    uncovered: tuple[str, ...]
    fit: int | None
    """How many fit the budget at once. None if there is no budget, or it puts no bound on this shape."""
    limited_by: str | None
    faults: tuple[str, ...]
    """Why it can never be admitted."""
    flavors: dict[str, int | None] = field(default_factory=dict)
    """How many fit each flavor that can admit it."""
    doubts: tuple[str, ...] = ()
    """Why its devices are missing from `requests`."""


def check_shapes(queues: dict[str, ClusterQueue] | None, raw_shapes: object, variable: str = "shapes") -> None:
    """Refuse shapes that are malformed, or that can never be admitted even if the cluster adds nothing to them."""
    declared = parse_shapes(raw_shapes, variable)
    never_admitted = (
        fault
        for queue_key, shapes in declared.items()
        for shape in shapes
        for fault in assess(shape, queue_key, (queues or {}).get(queue_key), ChargeContext()).faults
    )
    raise_faults(homeless_shapes(declared, queues or {}, variable), never_admitted)


def homeless_shapes(shapes: Iterable[str], queues: Mapping[str, ClusterQueue], variable: str) -> list[str]:
    """Report the shapes whose queue does not exist. If no queue is known, there is no telling."""
    unknown = [name for name in shapes if queues and name not in queues]
    return [unknown_queue_fault(f"{variable}.{name}", name, queues) for name in unknown]


def parse_shapes(raw: object, variable: str = "shapes") -> dict[str, list[Shape]]:
    """Parse the shapes of each queue that has any. Raises InvalidInput with every fault."""
    if raw is None:
        return {}
    raise_faults(by_queue_key(list_of(_shape_faults))(raw, variable))
    return {
        str(queue_key): [_read(entry, f"{variable}.{queue_key}[{index}]") for index, entry in enumerate(entries or ())]
        for queue_key, entries in cast(Mapping[str, Any], raw).items()
    }


def parse_shape(raw: object, path: str) -> Shape:
    """Parse one pod spec, pod template or manifest. Raises InvalidInput with every fault."""
    raise_faults(_shape_faults(raw, path))
    return _read(cast(JSON, raw), path)


def assess(shape: Shape, name: str, queue: ClusterQueue | None, context: ChargeContext) -> Assessment:
    """What Kueue would charge for a shape, and whether the queue that is declared as `name` could ever admit it."""
    pod = as_created(shape.pod, shape.namespace, context) if shape.charged_as_pods else shape.pod
    pod = as_kueue_sees(pod, shape.namespace, context)
    rules, claims = context.rules, context.claims_of(pod, shape.namespace)
    per_pod = total([pod_charge(pod, rules), claims.charge(rules.resource_of_class)])
    unmapped = [*claims.objections(rules.resource_of_class)]

    def pod_set(count: int) -> PodSet:
        requests = {resource: amount * count for resource, amount in per_pod.items() if count}
        return PodSet(requests, count, pod.placement, shape.topology, pod_requests(pod))

    queue = queue or ClusterQueue(name, ())
    whole, least = pod_set(shape.pod_count), pod_set(shape.fewest_pods)
    lacking = uncovered(queue, Demand((least,), (), context.rules.ignores_uncovered)) if queue.groups else []
    reasons = [*_amount_reasons(pod, shape.namespace, context.limits_in(shape.namespace))] + [
        f"it requests {least.requests[resource]} of {resource}, which the {name} budget does not cover. "
        f"Add {resource} to that budget, or drop the request."
        for resource in lacking
    ]
    reasons += unmapped if rules.counts_devices else []
    if found := misfit(queue, Demand((least,), ignores_uncovered=True), if_empty=True):
        reasons += _quota_reasons(name, queue, found.refusals)

    rooms = {quota.flavor.name: _room(queue, quota, whole) for quota in queue.quotas}
    suited = [each for each in queue.quotas if not refusal(queue, each, least, charge_in(each, least), if_empty=True)]
    fits = {each.flavor.name: min(rooms[each.flavor.name].values(), default=None) for each in suited}
    bounds = [[fit for each in group if (fit := fits.get(each.flavor.name)) is not None] for group in queue.groups]
    first_room = next((rooms[flavor] for flavor in (*fits, *rooms)), {})
    charged = {resource: amount for group in queue.groups for resource, amount in charge_in(group[0], whole).items()}
    return Assessment(
        shape=shape,
        requests=in_order(
            charged | {resource: whole.requests[resource] for resource in lacking} if queue.groups else whole.requests
        ),
        uncovered=tuple(lacking),
        fit=0 if reasons else min((sum(in_group) for in_group in bounds if in_group), default=None),
        limited_by=min(first_room, key=first_room.__getitem__, default=None),
        faults=tuple(f"{shape} can never be admitted: {reason}" for reason in reasons),
        flavors={} if reasons else fits,
        doubts=tuple(_device_doubts(shape, claims, [] if rules.counts_devices else unmapped)),
    )


def shape_warnings(assessments: Iterable[Assessment]) -> Iterator[str]:
    """Shapes that can be admitted, but probably not in the way that their author expects."""
    for each in assessments:
        yield from each.doubts
        if not each.requests:
            yield f"{each.shape} is charged nothing, so no budget limits how many run. Give its containers requests."
        elif each.fit == 0 and not each.faults:
            yield (
                f"{each.shape} can be admitted only in part: its {each.shape.pod_count} Pods together need more "
                f"{each.limited_by} than the whole budget. Raise that budget, or run fewer Pods."
            )


def _device_doubts(shape: Shape, claims: Claims, uncounted: Sequence[str]) -> Iterator[str]:
    yield from (f"{shape} gets its devices outside the quota: {why}" for why in uncounted)
    for name in claims.missing:
        yield f"{shape} claims devices through the ResourceClaimTemplate {name}, which was not found. Create it."


def _amount_reasons(pod: PodSpec, namespace: str | None, limits: LimitRanges) -> Iterator[str]:
    advice = (
        "Change that amount."
        if limits.container_defaults == Resources()
        else f"Set the request and the limit yourself: a LimitRange in {namespace} supplies whichever is left out."
    )
    return (f"{objection}. {advice}" for objection in objections(pod, limits))


def _quota_reasons(name: str, queue: ClusterQueue, refusals: Sequence[Refusal]) -> list[str]:
    ceilings = {quota.flavor.name: queue.ceiling(quota) for quota in queue.quotas}

    def obstacle(refused: Refusal) -> str:
        ceiling = ceilings[refused.flavor]
        short = [
            f"{ceiling[resource]} of {resource} where {needed} is needed" for resource, needed in refused.short.items()
        ]
        return f"{refused.flavor} has {' and '.join(short)}" if short else f"{refused.flavor} {refused.reason}"

    if has_named_flavors(queue) or not refusals[0].short:
        each = "; ".join(map(obstacle, refusals))
        return [f"no flavor of {name} takes it: {each}. Change its requests or placement, or one of those flavors."]
    budget = f"the whole {name} budget{', with all that it can borrow,' if queue.cohort else ''}"
    return [
        f"it needs {needed} of {resource} at once, and {budget} is "
        f"{ceilings[DEFAULT_FLAVOR][resource]}. Raise that budget to {needed} or more, or request less."
        for resource, needed in refusals[0].short.items()
    ]


def _room(queue: ClusterQueue, quota: Quota, pod_set: PodSet) -> dict[str, int]:
    """How many such pod sets each resource of the flavor is enough for."""
    ceiling = queue.ceiling(quota)
    return {
        name: ceiling[name].value // amount.value
        for name, amount in charge_in(quota, pod_set).items()
        if name in ceiling
    }


def _holder_of(spec: Check) -> Check:
    return record({"spec": spec, "metadata": record({"name": text, "namespace": text})}, required=("spec",))


_TEMPLATE = _holder_of(pod_spec_faults)
_JOB = _holder_of(record({"template": _TEMPLATE, "parallelism": count, "completions": count}, required=("template",)))
_REPLICATED = _holder_of(record({"template": _TEMPLATE, "replicas": count}, required=("template",)))
_CHECK_OF_KIND = {
    "Pod": _TEMPLATE,
    "Job": _JOB,
    "CronJob": _holder_of(record({"jobTemplate": _JOB}, required=("jobTemplate",))),
    "StatefulSet": _REPLICATED,
    "Deployment": _REPLICATED,
}


def _shape_faults(raw: object, path: str) -> Iterator[str]:
    kinds = ", ".join(_CHECK_OF_KIND)
    if not isinstance(raw, Mapping):
        yield f"{path}: found {shown(raw)}. Give a pod spec or a manifest as a mapping; from_yaml converts text."
    elif "kind" not in raw:
        yield from (_TEMPLATE if "spec" in raw else pod_spec_faults)(raw, path)
    elif isinstance(raw["kind"], str) and raw["kind"] in _CHECK_OF_KIND:
        yield from _CHECK_OF_KIND[raw["kind"]](raw, path)
    else:
        yield f"{path}.kind: found {shown(raw['kind'])}. Give its pod spec instead, or use one of {kinds}."


def _read(raw: JSON, path: str) -> Shape:
    """Read a shape that has passed the checks.

    A CronJob counts as its Job, and a bare pod spec or template as a Pod that Kueue meets in a template.
    """
    is_cron_job = raw.get("kind") == CRON_JOB.kind
    kind = JOB if is_cron_job else KINDS[raw.get("kind", POD.kind)]
    manifest = raw if "spec" in raw else {"spec": raw}
    job = manifest["spec"]["jobTemplate"] if is_cron_job else manifest
    template = kind.template_of(job) or {}
    pods = 1 if kind is POD else kind.pod_count(job)
    minimum = dig(job, "metadata", "annotations", MIN_PARALLELISM_ANNOTATION)
    if kind is JOB and not any(count(minimum, MIN_PARALLELISM_ANNOTATION)):
        fewest_pods = max(int(minimum), 1)
    elif kind is DEPLOYMENT:
        fewest_pods = 1
    else:
        fewest_pods = pods
    return Shape(
        path=path,
        pod=PodSpec.from_json(template["spec"]),
        name=_metadata(raw, "name"),
        namespace=_metadata(raw, "namespace"),
        pod_count=pods,
        fewest_pods=min(pods, fewest_pods),
        charged_as_pods=raw.get("kind") in (POD.kind, DEPLOYMENT.kind),
        topology=read_topology(topology_request(template)),
    )


def _metadata(raw: JSON, key: str) -> str | None:
    value = dig(raw, "metadata", key)
    return value if isinstance(value, str) else None
