"""Where a Pod may run: node selectors, required node affinity, taints and tolerations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import ge, gt, le, lt
from typing import Self

from ..._base.objects import JSON, dig

NODE_NAME = "metadata.name"
"""Affinity can match this field. It is treated as one more label of the node."""

_COMPARISONS = {"Gt": gt, "Lt": lt, "Gte": ge, "Lte": le}  # The last two are Karpenter's.
_REQUIRED_AFFINITY = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")


@dataclass(frozen=True)
class Requirement:
    """A condition on one node label."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        return cls(raw["key"], raw["operator"], tuple(raw.get("values") or ()))

    def allows(self, value: str | None) -> bool:
        """Whether a label with this value, or None for a missing label, meets the condition."""
        if self.operator in _COMPARISONS:
            number, bound = _integer(value), _integer(next(iter(self.values), None))
            return number is not None and bound is not None and bool(_COMPARISONS[self.operator](number, bound))
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        return (value is not None) == (self.operator == "Exists")

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator} {', '.join(self.values)}".rstrip()


def label_requirements(labels: Mapping[str, str] | None) -> tuple[Requirement, ...]:
    return tuple(Requirement(key, "In", (value,)) for key, value in (labels or {}).items())


def can_all_hold(requirements: Iterable[Requirement]) -> bool:
    """Whether some value of one label, or its absence, meets all of these conditions."""
    conditions = list(requirements)
    named = {value for condition in conditions for value in condition.values}
    # If any value will do, then so will a named one, a number next to a named one, or one that nobody names.
    numbers = [number for number in map(_integer, named) if number is not None]
    neighbours = {str(number + step) for number in numbers for step in (-1, 1)}
    candidates = (*named, *neighbours, "any other value", None)
    return any(all(condition.allows(value) for condition in conditions) for value in candidates)


@dataclass(frozen=True)
class Taint:
    key: str
    value: str
    effect: str

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        return cls(raw["key"], raw.get("value") or "", raw["effect"])

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


@dataclass(frozen=True)
class Toleration:
    """A Pod's toleration of taints. An empty key or effect stands for any, and so does a value of None."""

    key: str
    value: str | None
    effect: str

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        value = None if raw.get("operator") == "Exists" else raw.get("value") or ""
        return cls(raw.get("key") or "", value, raw.get("effect") or "")

    def covers(self, taint: Taint) -> bool:
        return self.key in ("", taint.key) and self.value in (None, taint.value) and self.effect in ("", taint.effect)


@dataclass(frozen=True)
class Placement:
    """The nodes that a Pod may run on: those that meet all of one alternative, and whose taints it tolerates."""

    alternatives: tuple[tuple[Requirement, ...], ...] = ((),)
    tolerations: tuple[Toleration, ...] = ()

    @classmethod
    def from_json(cls, spec: JSON) -> Self:
        """Read a pod spec, or the `scheduling` of a RuntimeClass, which has the same fields."""
        selector = label_requirements(spec.get("nodeSelector"))
        terms = [
            tuple(map(Requirement.from_json, [*(term.get("matchExpressions") or ()), *(term.get("matchFields") or ())]))
            for term in dig(spec, *_REQUIRED_AFFINITY, "nodeSelectorTerms") or ()
        ]
        return cls(
            alternatives=tuple(selector + term for term in terms if term) or (selector,),
            tolerations=tuple(map(Toleration.from_json, spec.get("tolerations") or ())),
        )

    def combined_with(self, other: Self) -> Self:
        alternatives = tuple(mine + theirs for mine in self.alternatives for theirs in other.alternatives)
        return type(self)(alternatives, self.tolerations + other.tolerations)

    def untolerated(self, taints: Iterable[Taint]) -> list[Taint]:
        return [
            taint
            for taint in taints
            if taint.effect != "PreferNoSchedule" and not any(each.covers(taint) for each in self.tolerations)
        ]


DEFAULT_TOLERATIONS = Placement(
    tolerations=tuple(
        Toleration(f"node.kubernetes.io/{key}", None, "NoExecute") for key in ("not-ready", "unreachable")
    )
)
"""What the API server gives every Pod."""


def extended_resource_tolerations(resources: Iterable[str]) -> Placement:
    """What the admission plugin ExtendedResourceToleration gives a Pod that requests these. Not all clusters run it."""
    extended = (name for name in resources if "/" in name and "kubernetes.io/" not in name)
    return Placement(tolerations=tuple(Toleration(name, None, "NoSchedule") for name in extended))


def _integer(text: str | None) -> int | None:
    try:
        return int(text or "")
    except ValueError:
        return None


def selector_matches(selector: JSON, labels: Mapping[str, str]) -> bool:
    expressions = map(Requirement.from_json, selector.get("matchExpressions") or ())
    return all(
        each.allows(labels.get(each.key)) for each in (*label_requirements(selector.get("matchLabels")), *expressions)
    )
