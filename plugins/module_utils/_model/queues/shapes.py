"""Shapes, the pod specs that must be admissible, and how each one fares against its budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

from ..._errors import raise_faults
from ..._json import JSON, dig
from ..amounts import Amounts, exceeding, in_order, in_whole_units
from ..faults import Check, count, list_of, record, shown, text
from ..names import ROLE_OF_PARTITION
from ..pods.charge import Surroundings, as_created, as_kueue_sees, objections, pod_charge
from ..pods.limit_ranges import LimitRanges
from ..pods.pod_spec import PodSpec, Resources, pod_spec_faults
from ..quantity import Quantity
from .budgets import Budget

_MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"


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


def check_shapes(budgets: dict[str, Budget] | None, raw_shapes: object, variable: str = "shapes") -> None:
    """Refuse shapes that are malformed, or that can never be admitted even if the cluster adds nothing to them."""
    raise_faults(
        fault
        for partition, shapes in parse_shapes(raw_shapes, variable).items()
        for shape in shapes
        for fault in assess(shape, partition, (budgets or {}).get(partition), Surroundings()).faults
    )


def parse_shapes(raw: object, variable: str = "shapes") -> dict[str, list[Shape]]:
    """The shapes of each partition that has any. Raises InvalidInput with every fault."""
    if raw is None:
        return {}
    raise_faults(record(dict.fromkeys(ROLE_OF_PARTITION, list_of(_shape_faults)), closed=True)(raw, variable))
    return {
        str(partition): [_read(entry, f"{variable}.{partition}[{index}]") for index, entry in enumerate(entries or ())]
        for partition, entries in cast("Mapping[str, Any]", raw).items()
    }


def parse_shape(raw: object, path: str) -> Shape:
    """One pod spec, pod template or manifest. Raises InvalidInput with every fault."""
    raise_faults(_shape_faults(raw, path))
    return _read(cast("JSON", raw), path)


def assess(shape: Shape, partition: str, budget: Budget | None, surroundings: Surroundings) -> Assessment:
    """What Kueue would charge for a shape, and whether its partition could ever admit it."""
    pod = as_created(shape.pod, shape.namespace, surroundings) if shape.charged_as_pods else shape.pod
    pod = as_kueue_sees(pod, shape.namespace, surroundings)
    reasons = [*_amount_reasons(pod, shape.namespace, surroundings.limits_in(shape.namespace))]

    per_pod = pod_charge(pod, surroundings.rules)
    quota = in_whole_units(budget or {})
    if "pods" in quota:
        per_pod = in_order(per_pod | {"pods": Quantity(Fraction(1))})
    if budget is not None and surroundings.rules.ignores_uncovered:
        per_pod = {name: amount for name, amount in per_pod.items() if name in quota}

    requests = _times(per_pod, shape.pod_count)
    uncovered = () if budget is None else tuple(name for name in requests if name not in quota)
    reasons += _quota_reasons(_times(per_pod, shape.fewest_pods), uncovered, partition, quota)

    room = {name: quota[name].value // amount.value for name, amount in requests.items() if name in quota}
    limited_by = min(room, key=room.__getitem__, default=None)
    return Assessment(
        shape=shape,
        requests=requests,
        uncovered=uncovered,
        fit=0 if reasons else min(room.values(), default=None),
        limited_by=limited_by,
        faults=tuple(f"{shape} can never be admitted: {reason}" for reason in reasons),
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


def _quota_reasons(needed: Amounts, uncovered: tuple[str, ...], partition: str, quota: Budget) -> Iterator[str]:
    for name in uncovered:
        yield (
            f"it requests {needed[name]} of {name}, which the {partition} budget does not cover. "
            f"Add {name} to that budget, or drop the request."
        )
    for name in exceeding(needed, quota):
        yield (
            f"it needs {needed[name]} of {name} at once, and the whole {partition} budget is {quota[name]}. "
            f"Raise that budget to {needed[name]} or more, or request less."
        )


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
    pod_count, fewest_pods = _pod_counts(kind, holder)
    return Shape(
        path=path,
        pod=PodSpec.from_json(spec if kind in (None, "Pod") else spec["template"]["spec"]),
        name=_metadata(raw, "name"),
        namespace=_metadata(raw, "namespace"),
        pod_count=pod_count,
        fewest_pods=fewest_pods,
        charged_as_pods=kind in ("Pod", "Deployment"),
    )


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
