"""How much memory the controller has and needs, and keeping what `recover` gave it."""

from __future__ import annotations

from fractions import Fraction

from ..._base.amounts import MEBIBYTE, amounts_faults
from ..._base.errors import InvalidInput
from ..._base.objects import JSON, dig, merged
from ..._base.quantity import ZERO, Notation, Quantity
from ..._kueue.health import ControllerPod, manager_container
from ..._records.records import RaisedMemory

# A straight line up to the lab's peak after a restart with 10,000 Workloads, which docs/performance.md has.
_IDLE_MEBIBYTES = 100
_MEBIBYTES_PER_WORKLOAD = Fraction(1477 - _IDLE_MEBIBYTES, 10_000)
# The share of the default request in the default limit.
_REQUESTED_SHARE = Fraction(3, 4)
_IN_VALUES = ("controllerManager", "manager", "resources")


def memory_limit(deployment: JSON) -> Quantity | None:
    return _memory(manager_container(deployment).get("resources"), "limits")


def memory_in_values(values: JSON) -> Quantity | None:
    return _memory(dig(values, *_IN_VALUES), "limits")


def memory_faults(variable: str, value: str | None) -> list[str]:
    return [fault.replace(f"{variable}.memory", variable) for fault in amounts_faults({"memory": value or 0}, variable)]


def raised_memory(deployment: JSON, limit: Quantity) -> RaisedMemory | None:
    """The request and limit that give the controller this limit, or None if it has that limit already."""
    resources = manager_container(deployment).get("resources")
    present = _memory(resources, "limits")
    if present is None or limit < present:
        raise InvalidInput(
            f"kueue_recover_memory is {limit}, and the controller's limit is {present or 'unset'}. "
            "Give more: recover only raises. To lower it, set kueue_controller_resources."
        )
    request = max(_memory(resources, "requests") or ZERO, (limit * _REQUESTED_SHARE).rounded_up(MEBIBYTE))
    return None if limit == present else RaisedMemory(str(min(request, limit)), str(limit))


def falls_short(limit: Quantity | None, raised: RaisedMemory | None) -> bool:
    return raised is not None and limit is not None and limit < Quantity.parse(raised.limit)


def values_with_raised_memory(values: JSON, raised: RaisedMemory | None) -> JSON:
    if raised is None or not falls_short(memory_in_values(values), raised):
        return values
    return merged(values, {"controllerManager": {"manager": {"resources": _resources(raised)}}})


def with_raised_memory(deployment: JSON, raised: RaisedMemory) -> JSON:
    """The patch that gives the Deployment the raised memory. It is empty if the Deployment has as much."""
    if not falls_short(memory_limit(deployment), raised):
        return {}
    manager = manager_container(deployment)
    containers = [
        merged(container, {"resources": _resources(raised)}) if container is manager else container
        for container in deployment["spec"]["template"]["spec"]["containers"]
    ]
    return {"spec": {"template": {"spec": {"containers": containers}}}}


def estimated_memory(workloads: int) -> Quantity:
    mebibytes = _IDLE_MEBIBYTES + _MEBIBYTES_PER_WORKLOAD * workloads
    return Quantity(mebibytes * MEBIBYTE, Notation.BINARY).rounded_up(MEBIBYTE)


def capacity_fault(limit: Quantity | None, workloads: int, pods: list[ControllerPod]) -> str | None:
    fix = "Raise its memory in kueue_controller_resources"
    if killed := next((pod for pod in pods if pod.oom_killed), None):
        return f"Pod {killed.name} was killed for lack of memory at a limit of {limit}. {fix}"
    needed = estimated_memory(workloads)
    if limit is not None and limit < needed:
        return f"With {workloads} Workloads the controller needs about {needed}, and its limit is {limit}. {fix}"
    return None


def _memory(resources: JSON | None, part: str) -> Quantity | None:
    amount = dig(resources, part, "memory")
    return None if amount is None else Quantity.parse(amount)


def _resources(raised: RaisedMemory) -> JSON:
    return {"requests": {"memory": raised.request}, "limits": {"memory": raised.limit}}
