"""Shapes, the pod specs that must be admissible, and how each one fares against its budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, cast

from ..._base.amounts import Amounts, exceeding, in_order, in_whole_units
from ..._base.checks import Check, count, list_of, record, shown, text
from ..._base.errors import raise_faults
from ..._base.objects import JSON, dig
from ..._base.quantity import Quantity
from ..._kueue.pods.charge import Surroundings, as_created, as_kueue_sees, objections, pod_charge
from ..._kueue.pods.limit_ranges import LimitRanges
from ..._kueue.pods.placement import Placement
from ..._kueue.pods.pod_spec import PodSpec, Resources, pod_spec_faults
from .inventory.budgets import by_partition, unknown_partition_fault
from .partitions import Budget, FlavorBudget, Partition

_MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
_TOPOLOGY_LEVELS = [f"kueue.x-k8s.io/podset-{kind}-topology" for kind in ("required", "preferred", "slice-required")]
_ANY_TOPOLOGY = "kueue.x-k8s.io/podset-unconstrained-topology"


@dataclass(frozen=True)
class Shape:
    path: str
    """Where it was declared, such as `shapes.runners[0]`."""
    pod: PodSpec
    name: str | None = None
    namespace: str | None = None
    pod_count: int = 1
    fewest_pods: int = 1
    """The smallest number of its Pods that Kueue admits in one go."""
    charged_as_pods: bool = False
    """Kueue meets its Pods only after the API server has completed them, and never reads a template."""
    topology_level: str | None = None
    """The level of a topology that its Pods ask to share. Empty if any will do."""

    def __str__(self) -> str:
        return f"{self.path} ({self.name})" if self.name else self.path


@dataclass(frozen=True)
class Assessment:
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


def check_shapes(budgets: dict[str, Partition] | None, raw_shapes: object, variable: str = "shapes") -> None:
    """Refuse shapes that are malformed, or that can never be admitted even if the cluster adds nothing to them."""
    declared = parse_shapes(raw_shapes, variable)
    never_admitted = (
        fault
        for partition, shapes in declared.items()
        for shape in shapes
        for fault in assess(shape, partition, (budgets or {}).get(partition), Surroundings()).faults
    )
    raise_faults(homeless_shapes(declared, budgets or {}, variable), never_admitted)


def homeless_shapes(shapes: Iterable[str], budgets: Mapping[str, Partition], variable: str) -> list[str]:
    """Without budgets there is no telling which partitions exist."""
    unknown = [name for name in shapes if budgets and name not in budgets]
    return [unknown_partition_fault(f"{variable}.{name}", name, budgets) for name in unknown]


def parse_shapes(raw: object, variable: str = "shapes") -> dict[str, list[Shape]]:
    """The shapes of each partition that has any. Raises InvalidInput with every fault."""
    if raw is None:
        return {}
    raise_faults(by_partition(list_of(_shape_faults))(raw, variable))
    return {
        str(partition): [_read(entry, f"{variable}.{partition}[{index}]") for index, entry in enumerate(entries or ())]
        for partition, entries in cast("Mapping[str, Any]", raw).items()
    }


def parse_shape(raw: object, path: str) -> Shape:
    """One pod spec, pod template or manifest. Raises InvalidInput with every fault."""
    raise_faults(_shape_faults(raw, path))
    return _read(cast("JSON", raw), path)


def assess(shape: Shape, name: str, partition: Partition | None, surroundings: Surroundings) -> Assessment:
    """What Kueue would charge for a shape, and whether the partition of that name could ever admit it."""
    pod = as_created(shape.pod, shape.namespace, surroundings) if shape.charged_as_pods else shape.pod
    pod = as_kueue_sees(pod, shape.namespace, surroundings)
    reasons = [*_amount_reasons(pod, shape.namespace, surroundings.limits_in(shape.namespace))]

    per_pod = pod_charge(pod, surroundings.rules)
    covered = partition.budget if partition else {}
    if "pods" in covered:
        per_pod = in_order(per_pod | {"pods": Quantity(Fraction(1))})
    if partition and surroundings.rules.ignores_uncovered:
        per_pod = {resource: amount for resource, amount in per_pod.items() if resource in covered}

    requests, needed = _times(per_pod, shape.pod_count), _times(per_pod, shape.fewest_pods)
    uncovered = tuple(resource for resource in requests if partition and resource not in covered)
    reasons += [
        f"it requests {needed[resource]} of {resource}, which the {name} budget does not cover. "
        f"Add {resource} to that budget, or drop the request."
        for resource in uncovered
    ]
    obstacles = _flavor_obstacles(partition, needed, pod.placement, shape.topology_level) if partition else {}
    if partition and all(obstacles.values()):
        reasons += _quota_reasons(name, partition, needed, obstacles)

    rooms = {flavor.name: _room(requests, flavor) for flavor in (partition.flavors if partition else ())}
    fits = {flavor: min(rooms[flavor].values(), default=None) for flavor in rooms if not obstacles[flavor]}
    bounds = [fit for fit in fits.values() if fit is not None]
    first_room = next((rooms[flavor] for flavor in (*fits, *rooms)), {})
    return Assessment(
        shape=shape,
        requests=requests,
        uncovered=uncovered,
        fit=0 if reasons else sum(bounds) if bounds else None,
        limited_by=min(first_room, key=first_room.__getitem__, default=None),
        faults=tuple(f"{shape} can never be admitted: {reason}" for reason in reasons),
        flavors={} if reasons else fits,
    )


def shape_warnings(assessments: Iterable[Assessment]) -> Iterator[str]:
    """Shapes that can be admitted, but probably not in the way that their author expects."""
    for each in assessments:
        if not each.requests:
            yield f"{each.shape} is charged nothing, so no budget limits how many run. Give its containers requests."
        elif each.fit == 0 and not each.faults:
            yield (
                f"{each.shape} can be admitted only in part: its {each.shape.pod_count} Pods together need more "
                f"{each.limited_by} than the whole budget. Raise that budget, or run fewer Pods."
            )


def _amount_reasons(pod: PodSpec, namespace: str | None, limits: LimitRanges) -> Iterator[str]:
    advice = (
        "Change that amount."
        if limits.container_defaults == Resources()
        else f"Set the request and the limit yourself: a LimitRange in {namespace} supplies whichever is left out."
    )
    return (f"{objection}. {advice}" for objection in objections(pod, limits))


def _flavor_obstacles(
    partition: Partition, needed: Amounts, placement: Placement, topology_level: str | None
) -> dict[str, str | None]:
    """A pod set takes all of its resources from one flavor, so budgets do not add up for it."""

    def shortage(quota: Budget) -> str | None:
        short = [f"{quota[name]} of {name} where {needed[name]} is needed" for name in exceeding(needed, quota)]
        return f"has {' and '.join(short)}" if short else None

    return {
        flavor.name: partition.obstacle(flavor, placement, topology_level) or shortage(in_whole_units(flavor.budget))
        for flavor in partition.flavors
    }


def _quota_reasons(name: str, partition: Partition, needed: Amounts, obstacles: Mapping[str, str | None]) -> list[str]:
    if partition.has_named_flavors:
        each = "; ".join(f"{flavor} {obstacle}" for flavor, obstacle in obstacles.items())
        return [f"no flavor of {name} takes it: {each}. Change its requests or placement, or one of those flavors."]
    quota = in_whole_units(partition.budget)
    return [
        f"it needs {needed[resource]} of {resource} at once, and the whole {name} budget is {quota[resource]}. "
        f"Raise that budget to {needed[resource]} or more, or request less."
        for resource in exceeding(needed, quota)
    ] or [f"it asks for a topology, and {name} has none. Drop that annotation, or give a flavor a topology."]


def _room(requests: Amounts, flavor: FlavorBudget) -> dict[str, int]:
    quota = in_whole_units(flavor.budget)
    return {name: quota[name].value // amount.value for name, amount in requests.items() if name in quota}


def _times(amounts: Amounts, factor: int) -> Amounts:
    return {name: amount * factor for name, amount in amounts.items()} if factor else {}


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
    kind = raw.get("kind")
    holder = raw["spec"]["jobTemplate"] if kind == "CronJob" else raw
    spec = holder.get("spec", holder)
    template = holder if kind in (None, "Pod") else spec["template"]
    pod_count, fewest_pods = _pod_counts(kind, holder)
    return Shape(
        path=path,
        pod=PodSpec.from_json(spec if kind in (None, "Pod") else spec["template"]["spec"]),
        name=_metadata(raw, "name"),
        namespace=_metadata(raw, "namespace"),
        pod_count=pod_count,
        fewest_pods=fewest_pods,
        charged_as_pods=kind in ("Pod", "Deployment"),
        topology_level=topology_level(template),
    )


def topology_level(template: JSON) -> str | None:
    """What the annotations of a pod template ask of a topology. Empty if any level will do."""
    levels = (dig(template, "metadata", "annotations", key) for key in _TOPOLOGY_LEVELS)
    unconstrained = dig(template, "metadata", "annotations", _ANY_TOPOLOGY) is not None
    return next((str(level) for level in levels if level), "" if unconstrained else None)


def _metadata(raw: JSON, key: str) -> str | None:
    value = dig(raw, "metadata", key)
    return value if isinstance(value, str) else None


def _pod_counts(kind: str | None, holder: JSON) -> tuple[int, int]:
    """How many Pods run at once, and how few of them Kueue would admit together."""

    def number(key: str, default: int) -> int:
        value = holder["spec"].get(key)
        return default if value is None else int(value)

    if kind in ("Job", "CronJob"):
        parallelism = number("parallelism", 1)
        pods = min(parallelism, number("completions", parallelism))
        minimum = dig(holder, "metadata", "annotations", _MIN_PARALLELISM)
        return pods, pods if any(count(minimum, _MIN_PARALLELISM)) else min(pods, max(int(minimum), 1))
    if kind == "StatefulSet":
        return number("replicas", 1), number("replicas", 1)
    if kind == "Deployment":
        return number("replicas", 1), min(number("replicas", 1), 1)
    return 1, 1
