"""What Kueue charges for the devices that a Pod claims through Dynamic Resource Allocation (DRA)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..._base.amounts import Amounts, read_amounts, total
from ..._base.objects import JSON, dig, name_of, namespace_of

# Kueue 0.17 has only the first, which is off by default.
FIRST_DRA_GATE, DRA_GATE = "DynamicResourceAllocation", "KueueDRAIntegration"
MAPPINGS = "kueue_controller_config.resources.deviceClassMappings"


class ClaimTemplate(NamedTuple):
    """A ResourceClaimTemplate."""

    namespace: str
    name: str
    devices: Amounts
    """How many devices of each DeviceClass a Pod gets."""
    is_countable: bool
    """Whether each request is for a fixed number of one class. Kueue admits no other."""

    @classmethod
    def from_json(cls, raw: JSON) -> ClaimTemplate:
        requests = [each.get("exactly") for each in dig(raw, "spec", "spec", "devices", "requests", default=())]
        counted = [each for each in requests if each and each.get("allocationMode") != "All"]
        devices = total(read_amounts({each["deviceClassName"]: each.get("count", 1)}) for each in counted)
        return cls(namespace_of(raw), name_of(raw), devices, is_countable=len(counted) == len(requests))


@dataclass(frozen=True)
class Claims:
    """One Pod's claims, with the templates that could be found for them."""

    templates: tuple[ClaimTemplate, ...]
    missing: tuple[str, ...]
    has_shared_claim: bool

    @classmethod
    def of(cls, names: Iterable[str | None], namespace: str | None, known: Iterable[ClaimTemplate]) -> Claims:
        """Look the templates up. None stands for a claim without one. A Pod without a namespace takes any namesake."""
        by_name = {each.name: each for each in known if namespace in (None, each.namespace)}
        wanted = [*names]
        return cls(
            tuple(by_name[name] for name in wanted if name in by_name),
            tuple(name for name in wanted if name and name not in by_name),
            has_shared_claim=None in wanted,
        )

    @property
    def devices(self) -> Amounts:
        return total(each.devices for each in self.templates)

    def charge(self, resource_of_class: Mapping[str, str]) -> Amounts:
        mapped = ((resource_of_class.get(name), count) for name, count in self.devices.items())
        return total({resource: count} for resource, count in mapped if resource)

    def objections(self, resource_of_class: Mapping[str, str]) -> Iterator[str]:
        """Why a Kueue that counts devices would never admit the Pod, each with the fix."""
        if self.has_shared_claim:
            yield "it names a ResourceClaim, which Kueue cannot count. Use a ResourceClaimTemplate."
        for template in (each for each in self.templates if not each.is_countable):
            yield (
                f"its ResourceClaimTemplate {template.name} asks for all devices, or for the first available, which "
                "Kueue cannot count. Ask for an exact number of one class."
            )
        for name in (name for name in self.devices if name not in resource_of_class):
            yield (
                f"it claims devices of the DeviceClass {name}, which Kueue maps to no resource. Add {{name: "
                f"{resource_for(name)}, deviceClassNames: [{name}]}} to {MAPPINGS}, and that name to the budget."
            )
        if self.missing and not resource_of_class:
            yield f"it claims devices, and Kueue maps none to a resource. Add their DeviceClass to {MAPPINGS}."


def resource_for(device_class: str) -> str:
    """The name to propose for a DeviceClass in budgets."""
    return f"dra/{device_class}"
