"""What waiting work asks of a queue, whether or not Kueue has looked at it yet."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple, NewType

from .._base.amounts import Amounts, above_zero, read_amounts, total
from .._base.objects import JSON, dig
from .pods.charge import ChargeContext, as_kueue_sees, objections, pod_charge, pod_requests
from .pods.placement import Placement
from .pods.pod_spec import PodSpec
from .versions import DEFAULT_CHART_VERSION, KueueVersion

_POD_FIELDS = ("resources", "overhead", "runtimeClassName", "nodeSelector", "affinity", "tolerations", "resourceClaims")
_CONTAINER_FIELDS = ("name", "resources", "restartPolicy")
_TOPOLOGY_LEVELS = ("required", "preferred", "podSetSliceRequiredTopology")
# Each field of a pod set's topologyRequest, with the word for it in the annotation of a pod template.
_TOPOLOGY_ANNOTATIONS = {word: word for word in ("required", "preferred", "unconstrained")} | {
    "podSetSliceRequiredTopology": "slice-required"
}
_OTHER_TOPOLOGY_REQUESTS = ("unconstrained", "podSetSliceSize", "podsetSliceRequiredTopologyConstraints")

Outline = NewType("Outline", str)
"""All in some pod sets that bears on their admission, as text. Look-alikes have the same."""


class TopologyRequest(NamedTuple):
    """How a pod set wants to be placed in a topology. Work can ask to be placed by topology without naming a level."""

    levels: tuple[str, ...] = ()
    required: str | None = None
    """The level at which all its Pods must share a domain, such as a rack."""


@dataclass(frozen=True)
class PodSet:
    requests: Amounts
    """The charge for all its Pods together."""
    count: int
    placement: Placement
    topology: TopologyRequest | None
    per_pod: Amounts = field(default_factory=dict)
    """What each Pod asks of its node."""
    spare_pods: int = 0
    """How many of its Pods it can start without, by partial admission."""
    zeros: tuple[str, ...] = ()
    """The resources of which it requests nothing. Where a queue covers one, that still takes a flavor that suits."""
    only_flavors: tuple[str, ...] = ()
    """The flavors that an elastic job runs in, and so has to grow in. Empty for other work."""
    version: KueueVersion = field(default=KueueVersion.of(DEFAULT_CHART_VERSION), compare=False)
    """The Kueue that matches it with flavors."""

    def without(self, pods: int) -> PodSet:
        if not pods:
            return self
        share = Fraction(self.count - pods, self.count)
        requests = {name: amount * share for name, amount in self.requests.items()}
        return replace(self, requests=requests, count=self.count - pods, spare_pods=0)


@dataclass(frozen=True, eq=False)
class Demand:
    """The pod sets of one Workload. Look-alikes share an instance, which is hashed by identity to key the fit cache."""

    pod_sets: tuple[PodSet, ...]
    objections: tuple[str, ...] = ()
    """Why Kueue refuses it however much quota is free."""
    ignores_uncovered: bool = False
    """Whether Kueue is set to pass over the resources that a queue does not cover."""
    lacks_devices: bool = False
    """Whether it claims devices for which Kueue has written no charge yet."""

    @cached_property
    def requests(self) -> Amounts:
        return total(pod_set.requests for pod_set in self.pod_sets)

    @cached_property
    def spare_pods(self) -> int:
        return sum(pod_set.spare_pods for pod_set in self.pod_sets)

    @property
    def least(self) -> Demand:
        """The demand with as few Pods as partial admission allows."""
        return without_pods(self, self.spare_pods) if self.spare_pods else self


@lru_cache(maxsize=4096)
def without_pods(demand: Demand, pods: int) -> Demand:
    """Take that many of its spare Pods from a demand, from each pod set in proportion (PodSetReducer)."""
    pod_sets = (each.without(each.spare_pods * pods // demand.spare_pods) for each in demand.pod_sets)
    return replace(demand, pod_sets=tuple(pod_sets))


class Demands:
    """A cache of what work asks of a queue.

    A backlog has thousands of Workloads and a handful of outlines, so each is worked out once.
    """

    def __init__(self, context: ChargeContext) -> None:
        self._context = context
        self._known: dict[tuple[str | None, Outline], Demand] = {}

    def of(self, namespace: str, outline: Outline) -> Demand:
        key = namespace if namespace in self._context.limit_ranges else None, outline
        if key not in self._known:
            self._known[key] = _worked_out(*key, self._context)
        return self._known[key]


@lru_cache(maxsize=256)
def estimated_demand(outline: Outline) -> Demand:
    """What the pod sets ask for, without the defaults and overhead that the cluster would add."""
    return _worked_out(None, outline, ChargeContext())


class _Part(NamedTuple):
    """One pod set of an Outline."""

    spec: JSON
    pods: int
    figures: JSON | None
    topology: TopologyRequest | None
    spare_pods: int = 0
    only_flavors: Sequence[str] = ()


def outline_of(pod_sets: Sequence[JSON], evaluated: Iterable[JSON] = ()) -> Outline:
    """Reduce pod sets to what bears on their admission.

    `evaluated` is a Workload's status.resourceRequests. Where Kueue wrote figures, they count.
    """
    figures = {each["name"]: each.get("resources") or {} for each in evaluated}
    parts = [
        _Part(
            pod_essentials(each["template"]["spec"]),
            count := each.get("count", 1),
            figures.get(each.get("name")),
            read_topology(each.get("topologyRequest") or {}),
            max(count - each.get("minCount", count), 0),
        )
        for each in pod_sets
    ]
    return _as_outline(parts)


def without_figures(outline: Outline) -> Outline:
    """Leave out the charges that Kueue wrote, so that they are worked out anew."""
    return _as_outline([part._replace(figures=None) for part in _parts_of(outline)])


def outline_of_growth(grown: Outline, running: Outline, flavors: Sequence[str]) -> Outline:
    """Outline the Pods that an elastic job has yet to get, in the flavors that it runs in."""
    parts = (
        new._replace(pods=max(new.pods - old.pods, 0), figures=None, spare_pods=0, only_flavors=flavors)
        for new, old in zip(_parts_of(grown), _parts_of(running), strict=False)
    )
    return _as_outline([*parts])


def _as_outline(parts: list[_Part]) -> Outline:
    return Outline(sys.intern(json.dumps(parts)))


def _parts_of(outline: Outline) -> list[_Part]:
    return [_Part(*each) for each in json.loads(outline)]


def topology_request(template: JSON) -> JSON:
    """The topologyRequest that Kueue makes of a pod template's annotations."""
    asked = {
        name: dig(template, "metadata", "annotations", f"kueue.x-k8s.io/podset-{word}-topology")
        for name, word in _TOPOLOGY_ANNOTATIONS.items()
    }
    return {name: str(value) for name, value in asked.items() if value is not None}


def _worked_out(namespace: str | None, outline: Outline, context: ChargeContext) -> Demand:
    pod_sets, complaints, lacks_devices = [], list[str](), False
    rules = context.rules
    for spec, count, figures, asked, spare_pods, only_flavors in _parts_of(outline):
        pod = as_kueue_sees(PodSpec.from_json(spec), namespace, context)
        per_pod = pod_requests(pod)
        if figures is None:
            charge = {name: amount for name, amount in per_pod.items() if not amount and rules.counts(name)}
            charge |= {name: amount * count for name, amount in pod_charge(pod, rules).items()}
        else:
            charge = read_amounts(figures)
        pod_set = PodSet(
            requests=above_zero(charge),
            count=count,
            placement=pod.placement,
            topology=asked and TopologyRequest(tuple(asked[0]), asked[1]),
            per_pod=per_pod,
            spare_pods=spare_pods,
            zeros=tuple(name for name, amount in charge.items() if not amount),
            only_flavors=tuple(only_flavors),
            version=rules.version,
        )
        pod_sets.append(pod_set)
        lacks_devices |= figures is None and "resourceClaims" in spec
        complaints += objections(pod, context.limits_in(namespace))
    return Demand(tuple(pod_sets), tuple(complaints), rules.ignores_uncovered, lacks_devices)


def pod_essentials(spec: JSON) -> JSON:
    """The part of a pod spec that bears on its admission. It has no image, command or environment."""
    containers = {
        key: [{field: each[field] for field in _CONTAINER_FIELDS if field in each} for each in spec[key]]
        for key in ("initContainers", "containers")
        if spec.get(key)
    }
    return containers | {field: spec[field] for field in _POD_FIELDS if field in spec}


def read_topology(request: JSON) -> TopologyRequest | None:
    """A pod set's topologyRequest, or None if it only says how Pods are numbered."""
    if request.keys().isdisjoint(_TOPOLOGY_LEVELS + _OTHER_TOPOLOGY_REQUESTS):
        return None
    layers = [layer["topology"] for layer in request.get("podsetSliceRequiredTopologyConstraints") or ()]
    levels = (*(request[key] for key in _TOPOLOGY_LEVELS if key in request), *layers)
    return TopologyRequest(levels, request.get("required"))
