"""The parts of a pod spec that decide what it is charged and where it can run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Self

from ..._base.amounts import Amounts, amounts_faults, read_amounts
from ..._base.checks import anything, list_of, mapping_of, nearest, one_of, record, text
from ..._base.objects import JSON, dig
from .placement import Placement


@dataclass(frozen=True)
class Resources:
    """The requests and limits of a container, or of a whole Pod."""

    requests: Amounts = field(default_factory=dict)
    limits: Amounts = field(default_factory=dict)

    @classmethod
    def from_json(cls, raw: JSON | None) -> Self:
        return cls(_as_stored(dig(raw, "requests")), _as_stored(dig(raw, "limits")))

    def with_defaults(self, defaults: Self) -> Self:
        return type(self)(defaults.requests | self.requests, defaults.limits | self.limits)

    def with_limits_as_requests(self) -> Self:
        return self.with_defaults(type(self)(requests=self.limits))


@dataclass(frozen=True)
class Container:
    name: str
    resources: Resources
    is_init: bool = False
    restarts: bool = False
    """Whether its restartPolicy is Always. Such an init container is a sidecar, and runs beside the later ones."""

    @property
    def runs_to_the_end(self) -> bool:
        return self.restarts or not self.is_init


@dataclass(frozen=True)
class PodSpec:
    containers: tuple[Container, ...]
    """The containers in the order in which they start, so init containers first."""
    pod_level: Resources
    overhead: Amounts
    runtime_class: str | None
    placement: Placement
    claims: tuple[str | None, ...] = ()
    """The ResourceClaimTemplate of each claim on devices, or None for a claim that has none."""

    @classmethod
    def from_json(cls, spec: JSON) -> Self:
        """Read a spec that came from the API server, or that has passed `pod_spec_faults`."""
        containers = tuple(
            Container(
                name=raw.get("name") or f"{key}[{index}]",
                resources=Resources.from_json(raw.get("resources")),
                is_init=key == "initContainers",
                restarts=raw.get("restartPolicy") == "Always",
            )
            for key in ("initContainers", "containers")
            for index, raw in enumerate(spec.get(key) or ())
        )
        return cls(
            containers=containers,
            pod_level=Resources.from_json(spec.get("resources")),
            overhead=_as_stored(spec.get("overhead")),
            runtime_class=spec.get("runtimeClassName") or None,
            placement=Placement.from_json(spec),
            claims=tuple(each.get("resourceClaimTemplateName") for each in spec.get("resourceClaims") or ()),
        )


def _as_stored(raw: JSON | None) -> Amounts:
    """Read amounts as the API server stores them in a pod spec: each rounded up to a thousandth."""
    return {name: amount.rounded_up(Fraction(1, 1000)) for name, amount in read_amounts(raw).items()}


_RESOURCES = record({"requests": amounts_faults, "limits": amounts_faults, "claims": anything}, closed=True)
_CONTAINER_FIELDS = record({"name": text, "resources": _RESOURCES, "restartPolicy": text})


def _container_faults(raw: object, path: str) -> Iterator[str]:
    yield from _CONTAINER_FIELDS(raw, path)
    # A request in the wrong place would pass as no request at all, and such a shape fits any budget.
    for key in raw if isinstance(raw, Mapping) else ():
        if key in ("requests", "limits"):
            yield f"{path}.{key}: a container has no such field. Move it under resources."
        elif key != "resources" and nearest(key, ["resources"]):
            yield f"{path}.{key}: a container has no such field. Did you mean resources?"


_REQUIREMENTS = list_of(
    record(
        {"key": text, "operator": one_of("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"), "values": list_of(text)},
        required=("key", "operator"),
    )
)
_NODE_SELECTOR = record(
    {"nodeSelectorTerms": list_of(record({"matchExpressions": _REQUIREMENTS, "matchFields": _REQUIREMENTS}))}
)

pod_spec_faults = record(
    {
        "containers": list_of(_container_faults),
        "initContainers": list_of(_container_faults),
        "resources": _RESOURCES,
        "overhead": amounts_faults,
        "runtimeClassName": text,
        "resourceClaims": list_of(record({"resourceClaimTemplateName": text})),
        "nodeSelector": mapping_of(text),
        "affinity": record(
            {"nodeAffinity": record({"requiredDuringSchedulingIgnoredDuringExecution": _NODE_SELECTOR})}
        ),
        "tolerations": list_of(record(dict.fromkeys(("key", "operator", "value", "effect"), text))),
    },
    required=("containers",),
)
"""Checks the fields that PodSpec reads, and no others."""
