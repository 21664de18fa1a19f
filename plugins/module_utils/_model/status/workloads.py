"""Kueue's Workloads and ClusterQueues, cut down to what says who waits and who holds quota."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ..._json import JSON, dig
from ..amounts import Amounts, largest, read_amounts, total
from ..objects import condition_of, has_condition, name_of, namespace_of
from ..pods.charge import KueueRules, Surroundings, as_kueue_sees, pod_charge
from ..pods.pod_spec import PodSpec
from ..quantity import ZERO, Quantity
from ..queues.queue_objects import stop_policy


class Owner(NamedTuple):
    kind: str
    name: str
    uid: str


def owners_of(obj: JSON) -> tuple[Owner, ...]:
    references = dig(obj, "metadata", "ownerReferences", default=())
    return tuple(Owner(each["kind"], each["name"], each["uid"]) for each in references)


@dataclass(frozen=True)
class Workload:
    namespace: str
    name: str
    uid: str
    created: str
    owners: tuple[Owner, ...]
    local_queue: str
    reserved_in: str | None
    """The ClusterQueue whose quota it holds."""
    requests: Amounts
    priority: int
    is_active: bool
    is_parked: bool
    """Kueue keeps it out of its queue: it is gated, or its StatefulSet is scaled to zero."""
    is_evicted: bool
    is_finished: bool

    @classmethod
    def of(cls, raw: JSON) -> Workload:
        reserves = has_condition(raw, "QuotaReserved")
        return cls(
            namespace=namespace_of(raw),
            name=name_of(raw),
            uid=raw["metadata"]["uid"],
            created=raw["metadata"]["creationTimestamp"],
            owners=owners_of(raw),
            local_queue=dig(raw, "spec", "queueName", default=""),
            reserved_in=dig(raw, "status", "admission", "clusterQueue") if reserves else None,
            requests=_requests(raw),
            priority=dig(raw, "spec", "priority", default=0),
            is_active=dig(raw, "spec", "active", default=True),
            is_parked=condition_of(raw, "QuotaReserved").get("reason") in ("AdmissionGated", "OnHold"),
            is_evicted=has_condition(raw, "Evicted"),
            is_finished=has_condition(raw, "Finished"),
        )

    @property
    def is_waiting(self) -> bool:
        return self.is_active and not (self.is_parked or self.is_finished or self.reserved_in)

    @property
    def is_variant(self) -> bool:
        """Concurrent admission makes one for each flavor, and its parent already stands for the work."""
        return any(owner.kind == "Workload" for owner in self.owners)

    @property
    def owner(self) -> Owner:
        """A StatefulSet's Pods can be owners too, and so is the StatefulSet."""
        owners = self.owners or (Owner("Workload", self.name, self.uid),)
        return next((owner for owner in owners if owner.kind != "Pod"), owners[0])

    @property
    def size(self) -> tuple[Quantity, Quantity]:
        return self.requests.get("cpu", ZERO), self.requests.get("memory", ZERO)


@dataclass(frozen=True)
class QueueLoad:
    """A ClusterQueue as Kueue last described it, which can be stale."""

    name: str
    waiting: int
    reserving: int
    is_active: bool
    stop_policy: str | None
    quota: Amounts
    free: Amounts

    @classmethod
    def of(cls, raw: JSON) -> QueueLoad:
        quotas = _by_flavor(
            [flavor for group in dig(raw, "spec", "resourceGroups", default=()) for flavor in group["flavors"]],
            "nominalQuota",
        )
        reserved = _by_flavor(dig(raw, "status", "flavorsReservation", default=[]), "total")
        return cls(
            name=name_of(raw),
            waiting=dig(raw, "status", "pendingWorkloads", default=0),
            reserving=dig(raw, "status", "reservingWorkloads", default=0),
            is_active=has_condition(raw, "Active"),
            stop_policy=stop_policy(raw),
            quota=largest(quotas.values()),
            free=largest(
                {name: amount - reserved.get(flavor, {}).get(name, ZERO) for name, amount in quota.items()}
                for flavor, quota in quotas.items()
            ),
        )

    def has_room_for(self, workload: Workload) -> bool:
        return self.is_active and self.stop_policy is None and _within(workload.requests, self.free)

    def could_ever_admit(self, workload: Workload) -> bool:
        return _within(workload.requests, self.quota)

    def __str__(self) -> str:
        return f"{self.name}{' (held)' if self.stop_policy else ''} {self.waiting} waiting, {self.reserving} running"


def _within(requests: Amounts, room: Amounts) -> bool:
    return all(amount <= room.get(name, ZERO) for name, amount in requests.items() if amount)


def _by_flavor(flavors: list[JSON], field: str) -> dict[str, Amounts]:
    return {
        flavor["name"]: read_amounts({each["name"]: each.get(field, 0) for each in flavor["resources"]})
        for flavor in flavors
    }


def _requests(workload: JSON) -> Amounts:
    """Kueue's own figures where it wrote any. Of many look-alikes that wait, it evaluates only a few."""
    if assigned := dig(workload, "status", "admission", "podSetAssignments"):
        return total(read_amounts(each.get("resourceUsage")) for each in assigned)
    if evaluated := dig(workload, "status", "resourceRequests"):
        return total(read_amounts(each.get("resources")) for each in evaluated)
    pod_sets = workload["spec"]["podSets"]
    return total(_estimate(json.dumps(_sizes(each["template"]["spec"])), each.get("count", 1)) for each in pod_sets)


def _sizes(spec: JSON) -> JSON:
    containers = {
        key: [{field: each.get(field) for field in ("resources", "restartPolicy")} for each in spec.get(key, ())]
        for key in ("initContainers", "containers")
    }
    return containers | {"resources": spec.get("resources"), "overhead": spec.get("overhead")}


@lru_cache(maxsize=256)
def _estimate(sizes: str, count: int) -> Amounts:
    """A backlog has thousands of Workloads and a handful of sizes."""
    pod = as_kueue_sees(PodSpec.from_json(json.loads(sizes)), None, Surroundings())
    return {name: amount * count for name, amount in pod_charge(pod, KueueRules()).items()}
