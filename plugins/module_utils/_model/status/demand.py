"""What waiting work asks of a queue, whether or not Kueue has looked at it yet."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._json import JSON, dig
from ..amounts import Amounts, read_amounts, total
from ..pods.charge import Surroundings, as_kueue_sees, objections, pod_charge
from ..pods.placement import Placement
from ..pods.pod_spec import PodSpec

_POD_FIELDS = ("resources", "overhead", "runtimeClassName", "nodeSelector", "affinity", "tolerations")


@dataclass(frozen=True)
class PodSet:
    requests: Amounts
    """Of all its Pods together."""
    count: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class Demand:
    """Look-alikes share one instance, so what is worked out for it can be kept under its identity."""

    pod_sets: tuple[PodSet, ...]
    objections: tuple[str, ...]

    @cached_property
    def requests(self) -> Amounts:
        return total(pod_set.requests for pod_set in self.pod_sets)


class Demands:
    """A backlog has thousands of Workloads and a handful of shapes, so each shape is worked out once."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._known: dict[str, Demand] = {}

    def of(self, namespace: str, pod_sets: Sequence[JSON], evaluated: Iterable[JSON] = ()) -> Demand:
        """`evaluated` is a Workload's status.resourceRequests. Where Kueue wrote figures, they count."""
        figures = {each["name"]: each.get("resources") or {} for each in evaluated}
        shapes = [
            (_essentials(each["template"]["spec"]), each.get("count", 1), figures.get(each.get("name")))
            for each in pod_sets
        ]
        key = json.dumps([namespace if namespace in self._surroundings.limit_ranges else None, shapes])
        if key not in self._known:
            self._known[key] = self._worked_out(namespace, shapes)
        return self._known[key]

    def _worked_out(self, namespace: str, shapes: list[tuple[JSON, int, JSON | None]]) -> Demand:
        pod_sets, complaints = [], list[str]()
        for spec, count, figures in shapes:
            pod = as_kueue_sees(PodSpec.from_json(spec), namespace, self._surroundings)
            charge = {name: amount * count for name, amount in pod_charge(pod, self._surroundings.rules).items()}
            requests = charge if figures is None else read_amounts(figures)
            pod_sets.append(PodSet({name: amount for name, amount in requests.items() if amount}, count, pod.placement))
            complaints += objections(pod, self._surroundings.limits_in(namespace))
        return Demand(tuple(pod_sets), tuple(complaints))


def _essentials(spec: JSON) -> JSON:
    containers = {
        key: [{field: each.get(field) for field in ("name", "resources", "restartPolicy")} for each in spec[key]]
        for key in ("initContainers", "containers")
        if dig(spec, key)
    }
    return containers | {field: spec[field] for field in _POD_FIELDS if field in spec}
