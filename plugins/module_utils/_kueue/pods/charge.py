"""What Kueue charges for a Pod, and what the Pod asks of its node.

The two can differ. Kueue reads a template and fills in what it expects the cluster to add, while the API server fills
in the real Pod, in another order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..._base.amounts import Amounts, exceeding, in_order, in_whole_units, largest, read_amounts, total
from ..._base.objects import JSON, dig, grouped, name_of, namespace_of
from ..._base.quantity import ZERO
from ..versions import DEFAULT_CHART_VERSION, KueueVersion, Trait
from .devices import DRA_GATE, Claims, ClaimTemplate
from .limit_ranges import LimitRanges
from .placement import Placement
from .pod_spec import PodSpec, Resources


@dataclass(frozen=True)
class RuntimeClass:
    """What a RuntimeClass adds to each Pod that names it."""

    overhead: Amounts = field(default_factory=dict)
    placement: Placement = field(default_factory=Placement)

    @classmethod
    def from_json(cls, raw: JSON) -> Self:
        return cls(read_amounts(dig(raw, "overhead", "podFixed")), Placement.from_json(raw.get("scheduling") or {}))


@dataclass(frozen=True)
class Transformation:
    """A rule in Kueue's configuration that charges other resources for each unit of one."""

    outputs: Amounts
    keeps_input: bool
    multiply_by: str | None


@dataclass(frozen=True)
class KueueRules:
    """How one Kueue counts. The defaults describe the default release with no resource settings."""

    version: KueueVersion = field(default_factory=lambda: KueueVersion.of(DEFAULT_CHART_VERSION))
    excluded_prefixes: tuple[str, ...] = ()
    transformations: Mapping[str, Transformation] = field(default_factory=dict)
    ignores_uncovered: bool = False
    resource_of_class: Mapping[str, str] = field(default_factory=dict)
    """The resource under which it charges the devices of each DeviceClass."""

    @classmethod
    def of(cls, version: str | None, configuration: JSON) -> Self:
        settings = configuration.get("resources") or {}
        return cls(
            version=KueueVersion.of(version),
            excluded_prefixes=tuple(settings.get("excludeResourcePrefixes") or ()),
            transformations={
                rule["input"]: Transformation(
                    read_amounts(rule.get("outputs")),
                    keeps_input=rule.get("strategy") != "Replace",
                    multiply_by=rule.get("multiplyBy"),
                )
                for rule in settings.get("transformations") or ()
            },
            ignores_uncovered=settings.get("quotaCheckStrategy") == "IgnoreUndeclared",
            resource_of_class={
                device_class: mapping["name"]
                for mapping in settings.get("deviceClassMappings") or ()
                for device_class in mapping.get("deviceClassNames") or ()
            },
        )

    def counts(self, resource: str) -> bool:
        return not resource.startswith(self.excluded_prefixes)

    @property
    def devices(self) -> set[str]:
        return {*self.resource_of_class.values()}

    @property
    def counts_devices(self) -> bool:
        """Whether it looks at claims on devices. Kueue 0.17 does so only behind a gate, which comes with mappings."""
        return bool(self.resource_of_class) or self.version.has_on_by_default(DRA_GATE)

    @property
    def made_up(self) -> set[str]:
        """The resources that exist only in Kueue's accounts, so that no node offers them."""
        return {*self.devices, *(output for rule in self.transformations.values() for output in rule.outputs)}


@dataclass(frozen=True)
class ChargeContext:
    """All that bears on a Pod's charge from outside its spec. By default, the cluster adds nothing."""

    rules: KueueRules = field(default_factory=KueueRules)
    runtime_classes: Mapping[str, RuntimeClass] = field(default_factory=dict)
    limit_ranges: Mapping[str, LimitRanges] = field(default_factory=dict)
    """The LimitRanges of each namespace that has any."""
    claim_templates: Sequence[ClaimTemplate] | None = None
    """The ResourceClaimTemplates, or None if they were not read."""

    @classmethod
    def from_json(cls, rules: KueueRules, runtime_classes: Iterable[JSON], limit_ranges: Iterable[JSON]) -> Self:
        limits = {
            namespace: LimitRanges.from_json(each) for namespace, each in grouped(limit_ranges, namespace_of).items()
        }
        return cls(rules, {name_of(each): RuntimeClass.from_json(each) for each in runtime_classes}, limits)

    def limits_in(self, namespace: str | None) -> LimitRanges:
        return self.limit_ranges.get(namespace or "", LimitRanges())

    def claims_of(self, pod: PodSpec, namespace: str | None) -> Claims:
        """The Pod's claims on devices. It seems to have none if the templates were not read."""
        return Claims.of(() if self.claim_templates is None else pod.claims, namespace, self.claim_templates or ())

    def runtime_class_of(self, pod: PodSpec) -> RuntimeClass:
        return self.runtime_classes.get(pod.runtime_class or "", RuntimeClass())


def as_created(pod: PodSpec, namespace: str | None, context: ChargeContext) -> PodSpec:
    """Complete a Pod as the API server does, where a container's limit goes before a LimitRange's default request."""
    pod = _for_each_container(pod, Resources.with_limits_as_requests)
    if pod.pod_level.limits:
        of_containers = {name: amount for name, amount in _container_requests(pod).items() if name in ("cpu", "memory")}
        pod_level = pod.pod_level.with_defaults(Resources(requests=of_containers)).with_limits_as_requests()
        pod = replace(pod, pod_level=pod_level)
    pod = _with_cluster_defaults(pod, namespace, context)
    return replace(pod, placement=pod.placement.combined_with(context.runtime_class_of(pod).placement))


def as_kueue_sees(pod: PodSpec, namespace: str | None, context: ChargeContext) -> PodSpec:
    """Complete a Pod as Kueue does. Older releases put a LimitRange's default request before a container's limit."""
    version = context.rules.version
    if version.has(Trait.CHARGES_LIMIT_BEFORE_DEFAULT):
        pod = _for_each_container(pod, Resources.with_limits_as_requests)
    pod = _for_each_container(_with_cluster_defaults(pod, namespace, context), Resources.with_limits_as_requests)
    if version.has(Trait.CHARGES_POD_LIMITS):
        return replace(pod, pod_level=pod.pod_level.with_limits_as_requests())
    return pod


def pod_requests(pod: PodSpec) -> Amounts:
    """The most that a completed Pod needs at any moment of its life."""
    pod_level = {name: amount for name, amount in pod.pod_level.requests.items() if _has_pod_level(name)}
    return total([_container_requests(pod) | pod_level, pod.overhead])


def pod_charge(pod: PodSpec, rules: KueueRules) -> Amounts:
    """The quota that one completed Pod takes."""
    requests = pod_requests(pod)
    if pod.pod_level.requests and rules.version.has(Trait.CHARGES_AT_LEAST_CONTAINERS):
        requests = largest([requests, total([_container_requests(pod), pod.overhead])])
    charge = in_whole_units(_transformed(requests, rules))
    return in_order({name: amount for name, amount in charge.items() if amount > ZERO})


def objections(pod: PodSpec, limits: LimitRanges) -> Iterator[str]:
    """Why Kueue would leave a completed Pod waiting, however much quota is free."""
    holders = [(f"container {each.name}", each.resources) for each in pod.containers] + [("the Pod", pod.pod_level)]
    for holder, resources in holders:
        for name in exceeding(resources.requests, resources.limits):
            yield f"{holder} requests {resources.requests[name]} of {name}, above its limit of {resources.limits[name]}"
    for container in pod.containers:
        bounded = (container.resources.requests, container.resources.limits)
        violations = [violation for amounts in bounded for violation in limits.container_bounds.violations(amounts)]
        yield from (f"container {container.name} has {violation}" for violation in dict.fromkeys(violations))
    yield from (f"the Pod has {violation}" for violation in limits.pod_bounds.violations(pod_requests(pod)))


def _container_requests(pod: PodSpec) -> Amounts:
    running: Amounts = {}
    peaks = []
    for container in pod.containers:
        peaks.append(total([running, container.resources.requests]))
        if container.runs_to_the_end:
            running = peaks[-1]
    return largest(peaks)


def _transformed(requests: Amounts, rules: KueueRules) -> Amounts:
    counted = {name: amount for name, amount in requests.items() if rules.counts(name)}
    inputs = requests if rules.version.has(Trait.TRANSFORMS_EXCLUDED_INPUTS) else counted
    kept: Amounts = {}
    outputs = []
    for name, amount in inputs.items():
        rule = rules.transformations.get(name)
        if name in counted and (rule is None or rule.keeps_input):
            kept[name] = amount
        if rule is not None:
            units = amount.value * (inputs[rule.multiply_by].value if rule.multiply_by in inputs else 1)
            outputs.append({output: factor * units for output, factor in rule.outputs.items()})
    return total([kept, {name: max(amount, ZERO) for name, amount in total(outputs).items()}])


def _with_cluster_defaults(pod: PodSpec, namespace: str | None, context: ChargeContext) -> PodSpec:
    defaults = context.limits_in(namespace).container_defaults
    pod = _for_each_container(pod, lambda resources: resources.with_defaults(defaults))
    return replace(pod, overhead=pod.overhead or context.runtime_class_of(pod).overhead)


def _for_each_container(pod: PodSpec, change: Callable[[Resources], Resources]) -> PodSpec:
    return replace(pod, containers=tuple(replace(each, resources=change(each.resources)) for each in pod.containers))


def _has_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")
