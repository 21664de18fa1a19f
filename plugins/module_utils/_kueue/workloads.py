"""Kueue's Workloads, cut down to what says who waits, why, and who holds quota."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fractions import Fraction
from typing import NamedTuple, Self

from .._base.amounts import Amounts, read_amounts, total
from .._base.objects import JSON, dig
from .._base.quantity import ZERO, Quantity
from .cluster_queue import Counts
from .demand import Outline, estimated_demand, outline_of, outline_of_growth
from .fields import unknown_fields
from .labels import GATED_BY_ANNOTATION, JOB_UID_LABEL
from .versions import REFUSAL_REASONS

# Kueue keeps this message, behind "Previously: ", when it admits the Workload again.
_PREEMPTED = re.compile(
    r"Preempted to accommodate a workload \(UID: (?P<uid>[^,)]+).*?\) due to (?P<reason>[^;]+)"
    r"(; preemptor path: [^;]*/(?P<queue>[^/;]+))?"
)
# Kueue gives these the same reason as a refusal of the work itself, and leaves them when the queue is mended.
_ABOUT_A_QUEUE = re.compile(r"(Local|Cluster)Queue \S+ (doesn't exist|is |not found)|namespace doesn't match")
DEFAULT_GRACE_SECONDS = 30
WAITING_FOR_REPLACEMENTS = "WaitingForReplacementPods"
# With these reasons Kueue finishes the Workload of a job that has not ended.
_ABANDONED = ("OutOfSync", "FailedToStart")
# MultiKueue has copied such a Workload from another cluster, and its job comes only when it is admitted.
_ORIGIN_LABEL = "kueue.x-k8s.io/multikueue-origin"
_PARENT_LABEL = "kueue.x-k8s.io/concurrent-admission-parent"
_ELASTIC_ANNOTATION = "kueue.x-k8s.io/elastic-job"
_REPLACES_ANNOTATION = "kueue.x-k8s.io/workload-slice-replacement-for"


class Owner(NamedTuple):
    kind: str
    name: str
    uid: str


Ancestors = Callable[[Iterable[Owner]], Iterable[Owner]]
"""Gives these owners, then theirs, and so on."""


def owners_of(obj: JSON) -> tuple[Owner, ...]:
    references = obj["metadata"].get("ownerReferences") or ()
    return tuple(Owner(each["kind"], each["name"], each["uid"]) for each in references)


class Preemption(NamedTuple):
    """Kueue's account of why it took a Workload's quota away for other work."""

    by_uid: str
    """The UID of the other Workload."""
    by_queue: str | None
    reason: str
    at: str | None


class Turn(NamedTuple):
    """A Workload's place in line, which sorts in the order of a ClusterQueue."""

    minus_priority: int
    queued_at: str
    uid: str


class Running(NamedTuple):
    """What a Workload says of how long it runs."""

    images: tuple[str, ...]
    grace_seconds: int
    """How long its Pods may take to stop."""
    limit: int | None
    """The seconds after its admission at which Kueue stops it."""
    always_restarts: bool = False

    @classmethod
    def of(cls, spec: JSON, status: JSON) -> Self:
        pods = [each["template"]["spec"] for each in spec["podSets"]]
        limit = spec.get("maximumExecutionTimeSeconds")
        return cls(
            tuple(sys.intern(each.get("image", "")) for pod in pods for each in pod.get("containers") or ()),
            max(pod.get("terminationGracePeriodSeconds", DEFAULT_GRACE_SECONDS) for pod in pods or [{}]),
            limit and limit - status.get("accumulatedPastExecutionTimeSeconds", 0),
            any(pod.get("restartPolicy") == "Always" for pod in pods),
        )


class CheckState(NamedTuple):
    """How far one AdmissionCheck is with one Workload."""

    name: str
    state: str
    message: str


@dataclass(frozen=True, slots=True)
class Reservation:
    """The quota that a Workload holds."""

    cluster_queue: str
    at: str | None
    by_flavor: dict[str, Amounts]
    flavors: tuple[str, ...]
    """The flavors of `by_flavor`, and under concurrent admission those that further variants hold."""
    open_checks: tuple[CheckState, ...]
    pod_count: int
    """The Pods that it was admitted with, which under partial admission are fewer than it asked for."""

    @classmethod
    def of(cls, raw: JSON, at: str | None, checks: Iterable[CheckState]) -> Self:
        """Read the admission, less the share of Pods that have finished or were scaled away."""
        status, pods, needed = raw["status"], _counts(raw["spec"]["podSets"]), _counts(_unfinished_pod_sets(raw))
        by_flavor: dict[str, Amounts] = {}
        for assignment in status["admission"].get("podSetAssignments") or ():
            name, usage = assignment.get("name"), read_amounts(assignment.get("resourceUsage"))
            if name in pods:
                count = assignment.get("count", pods[name])
                pods[name] = min(pods[name], count)
                if needed[name] < count:
                    usage = {resource: amount * Fraction(needed[name], count) for resource, amount in usage.items()}
            for resource, flavor in (assignment.get("flavors") or {}).items():
                by_flavor[flavor] = total([by_flavor.get(flavor, {}), {resource: usage.get(resource, ZERO)}])
        return cls(
            cluster_queue=status["admission"]["clusterQueue"],
            at=at,
            by_flavor=by_flavor,
            flavors=tuple(by_flavor),
            open_checks=tuple(check for check in checks if check.state != "Ready"),
            pod_count=sum(pods.values()),
        )


def _counts(pod_sets: Iterable[JSON]) -> dict[str | None, int]:
    return {each.get("name"): each.get("count", 1) for each in pod_sets}


def _unfinished_pod_sets(raw: JSON) -> list[JSON]:
    """A Workload's pod sets, without the Pods that have finished and will not be replaced (reclaimablePods)."""
    pod_sets: list[JSON] = raw["spec"]["podSets"]
    if not (reclaimable := _counts(dig(raw, "status", "reclaimablePods", default=()))):
        return pod_sets
    return [each | {"count": max(each.get("count", 1) - reclaimable.get(each["name"], 0), 0)} for each in pod_sets]


def _outline(raw: JSON, status: JSON, *, is_elastic: bool) -> Outline:
    """Outline a Workload. The charges that Kueue wrote can be for another number of Pods than it needs now."""
    can_be_stale = is_elastic or "reclaimablePods" in status
    pod_sets = _unfinished_pod_sets(raw) if can_be_stale else raw["spec"]["podSets"]
    if can_be_stale and not any("resourceClaims" in each["template"]["spec"] for each in pod_sets):
        return outline_of(pod_sets)
    return outline_of(pod_sets, status.get("resourceRequests") or ())


def _answered_at(metadata: JSON) -> str | None:
    """When the writer of QuotaReserved last wrote. The condition's own time does not move with its message."""
    condition = "fieldsV1", "f:status", "f:conditions", 'k:{"type":"QuotaReserved"}'
    writes = (each for each in metadata.get("managedFields", ()) if dig(each, *condition) is not None)
    return max((each.get("time", "") for each in writes), default=None)


def _setters_of_active(metadata: JSON) -> list[JSON]:
    writes = metadata.get("managedFields", ())
    return [each for each in writes if "f:active" in each.get("fieldsV1", {}).get("f:spec", ())]


def _inactive_metadata(metadata: JSON) -> JSON:
    return {"annotations": metadata.get("annotations") or {}, "managedFields": _setters_of_active(metadata)}


def _activated_at(metadata: JSON) -> str:
    """When whoever set spec.active last wrote. Kueue notes no release of work that was held before it ever ran."""
    return max((str(each.get("time", "")) for each in _setters_of_active(metadata)), default="")


@dataclass(frozen=True, slots=True)
class Workload:
    """Kueue's Workload for one job: what it asks of a queue, and how far it has come."""

    namespace: str
    name: str
    uid: str
    created: str
    owners: tuple[Owner, ...]
    local_queue: str
    priority: int
    priority_class: str | None
    outline: Outline
    gates: str
    is_active: bool
    is_parent: bool
    """Whether concurrent admission tries it through a variant for each flavor."""
    conditions: dict[str, JSON]
    """Its conditions by type, in Kueue's order."""
    reservation: Reservation | None
    requeue_at: str | None
    evictions: tuple[JSON, ...]
    running: Running
    runs_elsewhere: bool = False
    """Whether MultiKueue has sent it to another cluster."""
    checks: tuple[CheckState, ...] = ()
    has_run: bool = False
    """Whether an earlier admission has ended."""
    has_pod_priority: bool = False
    """Whether `priority_class` is its Pods' PriorityClass, and no WorkloadPriorityClass."""
    unknown_fields: tuple[str, ...] = ()
    has_finished_pods: bool = False
    is_elastic: bool = False
    replaces: str | None = None
    """The namespace/name of the Workload that an elastic job had before it grew."""
    growth: Workload | None = None
    """The Workload with which an elastic job waits for more Pods, while this one holds its quota. See `once_each`."""
    job_uid: str | None = None
    """The UID of the job in this cluster that it was made for, which stays if it loses its owner."""
    answered_at: str | None = None
    """When Kueue last wrote why it has no quota."""
    activated_at: str = ""
    """When it was made or last released from a hold, or later. It is empty while it holds quota."""
    resource_version: str = ""
    inactive_metadata: JSON | None = None
    """While it is not active, the annotations and managedFields that say who deactivated it."""

    @classmethod
    def of(cls, raw: JSON) -> Self:
        metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
        conditions = {each["type"]: each for each in status.get("conditions") or ()}
        if dig(conditions, "Finished", "reason") in _ABANDONED:
            # Kueue leaves the others as they were, so its job would pass for admitted.
            conditions = {"Finished": conditions["Finished"]}
        reserved = conditions.get("QuotaReserved", {})
        reserves = reserved.get("status") == "True" and "admission" in status
        checks = tuple(
            CheckState(each["name"], each["state"], each.get("message", ""))
            for each in status.get("admissionChecks") or ()
        )
        labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
        is_elastic = annotations.get(_ELASTIC_ANNOTATION) == "true"
        return cls(
            namespace=metadata["namespace"],
            name=metadata["name"],
            uid=metadata["uid"],
            created=metadata["creationTimestamp"],
            owners=owners_of(raw),
            local_queue=spec.get("queueName", ""),
            priority=spec.get("priority", 0),
            priority_class=dig(spec, "priorityClassRef", "name"),
            outline=_outline(raw, status, is_elastic=is_elastic),
            gates=annotations.get(GATED_BY_ANNOTATION, ""),
            is_active=spec.get("active", True),
            is_parent=labels.get(_PARENT_LABEL) == "true",
            conditions=conditions,
            reservation=Reservation.of(raw, reserved.get("lastTransitionTime"), checks) if reserves else None,
            requeue_at=dig(status, "requeueState", "requeueAt"),
            evictions=tuple(dig(status, "schedulingStats", "evictions", default=())),
            running=Running.of(spec, status),
            runs_elsewhere="clusterName" in status,
            checks=checks,
            has_run=status.get("accumulatedPastExecutionTimeSeconds") is not None,
            has_pod_priority=dig(spec, "priorityClassRef", "kind") == "PriorityClass",
            unknown_fields=unknown_fields("Workload", spec),
            has_finished_pods="reclaimablePods" in status,
            is_elastic=is_elastic,
            replaces=annotations.get(_REPLACES_ANNOTATION),
            job_uid=None if _ORIGIN_LABEL in labels else labels.get(JOB_UID_LABEL),
            answered_at=_answered_at(metadata) if reserved.get("status") == "False" else None,
            activated_at="" if reserves else _activated_at(metadata),
            resource_version=metadata.get("resourceVersion", ""),
            inactive_metadata=None if spec.get("active", True) else _inactive_metadata(metadata),
        )

    @property
    def as_read(self) -> JSON:
        """The object as it was read, cut down to what a change of its activity or priority compares."""
        identity = {"name": self.name, "namespace": self.namespace, "uid": self.uid}
        annotations = {"annotations": dig(self.inactive_metadata, "annotations", default={})}
        return {
            "metadata": identity | annotations | {"resourceVersion": self.resource_version},
            "spec": {"active": self.is_active, "priority": self.priority},
        }

    def _has(self, condition: str) -> bool:
        return condition in self.conditions and self.conditions[condition]["status"] == "True"

    def awaits(self, check: str) -> bool:
        return self.reservation is not None and any(each.name == check for each in self.reservation.open_checks)

    def _since(self, condition: str) -> str | None:
        return self.conditions[condition].get("lastTransitionTime") if self._has(condition) else None

    @property
    def turn(self) -> Turn:
        """Its place in the order of its ClusterQueue. Two kinds of eviction send it to the back of its priority."""
        if self.evicted_at and self.eviction_reason in ("PodsReadyTimeout", "AdmissionCheck"):
            return Turn(-self.priority, self.evicted_at, self.uid)
        return Turn(-self.priority, self.created, self.uid)

    @property
    def waits_since(self) -> str:
        """When its present wait began: when it was made, released, evicted or queued again."""
        returns = self.activated_at, self.evicted_at, self.stopped_at, self._since("Requeued")
        return max(self.created, *(each or "" for each in returns))

    @property
    def why_unreserved(self) -> JSON:
        """The QuotaReserved condition while it is false. Kueue can leave it absent or out of date."""
        return {} if self._has("QuotaReserved") else self.conditions.get("QuotaReserved", {})

    @property
    def rejection(self) -> str | None:
        """Kueue's message, if it refuses to consider the work at all."""
        said = self.why_unreserved
        is_refusal = said.get("reason") in REFUSAL_REASONS
        return said["message"] if is_refusal and not self.was_refused_for_its_queue else None

    @property
    def was_refused_for_its_queue(self) -> bool:
        return bool(_ABOUT_A_QUEUE.search(self.why_unreserved.get("message", "")))

    @property
    def waits_for_ready_pods(self) -> bool:
        """Whether Kueue last said that it admits nothing until the Pods of all admitted work are ready."""
        return self.why_unreserved.get("reason") in ("Waiting", "WaitingForPodsReady")

    @property
    def has_ready_pods(self) -> bool:
        """Whether Kueue has marked it as ready, which it does only under waitForPodsReady."""
        return self._has("PodsReady")

    @property
    def kueues_deactivation(self) -> str | None:
        """Kueue's message, if it has deactivated the Workload itself, as for a time limit. That is never undone."""
        is_kueues = (self.eviction_reason or "").startswith("DeactivatedDueTo")
        return self.eviction_message if is_kueues and self.is_evicted else None

    @property
    def reserved_in(self) -> str | None:
        """The ClusterQueue whose quota it holds."""
        return self.reservation.cluster_queue if self.reservation else None

    @property
    def requests(self) -> Amounts:
        """The quota that it holds, or else an estimate: of many look-alikes that wait, Kueue evaluates only a few."""
        reserved = self.reservation.by_flavor if self.reservation else None
        return total(reserved.values()) if reserved else estimated_demand(self.outline).requests

    @property
    def is_admitted(self) -> bool:
        return self._has("Admitted")

    @property
    def admitted_at(self) -> str | None:
        return self._since("Admitted")

    @property
    def stopped_at(self) -> str | None:
        """When its last run ended, if it has run and is not admitted now."""
        if self.is_admitted or not self.has_run:
            return None
        return self.conditions.get("Admitted", {}).get("lastTransitionTime")

    @property
    def is_evicted(self) -> bool:
        return self._has("Evicted")

    @property
    def evicted_at(self) -> str | None:
        return self._since("Evicted")

    @property
    def eviction_reason(self) -> str | None:
        """Kueue's reason for the last eviction, such as PodsReadyTimeout."""
        return self.conditions.get("Evicted", {}).get("reason")

    @property
    def eviction_message(self) -> str:
        return str(self.conditions.get("Evicted", {}).get("message", ""))

    @property
    def quota_message(self) -> str:
        """What Kueue last said about its quota: where it is reserved, or why it is not."""
        return str(self.conditions.get("QuotaReserved", {}).get("message", ""))

    @property
    def telling_condition(self) -> JSON:
        """The condition that best says where it stands: Admitted if it is, and otherwise the latest."""
        if self.is_admitted:
            return self.conditions["Admitted"]
        # Kueue 0.20 adds Admitted=False to all that waits, which only says that QuotaReserved has the reason.
        telling = [each for each in self.conditions.values() if each.get("reason") != "NoReservation"]
        return max(reversed(telling), key=lambda each: each.get("lastTransitionTime", ""), default={})

    @property
    def lacks_replacements_since(self) -> str | None:
        """Since when its Pod group has waited for replacements of failed Pods."""
        return self._since(WAITING_FOR_REPLACEMENTS)

    @property
    def whole_run(self) -> tuple[str, str] | None:
        """When it was admitted and when it finished, if it ran to its own end."""
        began, ended = self.admitted_at, self._since("Finished")
        if began and ended and self.conditions["Finished"].get("reason") in ("Succeeded", "Failed"):
            return began, ended
        return None

    @property
    def preemption(self) -> Preemption | None:
        """The preemption that last evicted it, if one did. That has no time once it runs again."""
        found = _PREEMPTED.search(self.eviction_message)
        return found and Preemption(found["uid"], found["queue"], found["reason"], self.evicted_at)

    @property
    def is_finished(self) -> bool:
        return self._has("Finished")

    @property
    def is_abandoned(self) -> bool:
        """Whether Kueue has finished it although its job has not ended."""
        return dig(self.conditions, "Finished", "reason") in _ABANDONED

    @property
    def is_idle(self) -> bool:
        """Whether it waits for nothing, as the Workload of a StatefulSet that is scaled to zero."""
        return self.why_unreserved.get("reason") == "OnHold"

    @property
    def is_parked(self) -> bool:
        """Whether Kueue keeps it out of its queue."""
        return bool(self.gates or self.kueues_deactivation) or self.is_idle

    @property
    def is_waiting(self) -> bool:
        return self.is_active and not (self.is_parked or self.is_finished or self.reservation)

    @property
    def counts(self) -> Counts:
        """What it adds to its queue's counts."""
        return Counts(
            pending=int((self.growth or self).is_waiting),
            reserving=int(self.reservation is not None),
            admitted=int(self.is_admitted),
        )

    @property
    def backs_off(self) -> bool:
        """Whether it was evicted, and its next try is not due yet."""
        return self.requeue_at is not None and datetime.fromisoformat(self.requeue_at) > datetime.now(UTC)

    @property
    def is_variant(self) -> bool:
        """Whether concurrent admission made it to try one flavor. Its parent already stands for the work."""
        return self.owner.kind == "Workload" and self.owner.uid != self.uid

    @property
    def owner(self) -> Owner:
        """The job that it is for. A StatefulSet goes before its Pods, which can be owners too."""
        for owner in self.owners:
            if owner.kind != "Pod":
                return owner
        return self.owners[0] if self.owners else Owner("Workload", self.name, self.uid)

    @property
    def pod_count(self) -> int:
        if self.reservation:
            return self.reservation.pod_count
        return sum(pod_set.count for pod_set in estimated_demand(self.outline).pod_sets)

    @property
    def lacking(self) -> Workload | None:
        """The growth of an elastic job, as a Workload that asks only for the Pods that this one lacks."""
        if not (self.growth and self.reservation):
            return None
        outline = outline_of_growth(self.growth.outline, self.outline, self.reservation.flavors)
        return replace(self.growth, outline=outline)

    @property
    def size(self) -> tuple[Quantity, Quantity]:
        return self.requests.get("cpu", ZERO), self.requests.get("memory", ZERO)


def once_each(workloads: Iterable[JSON]) -> Iterator[Workload]:
    """One Workload for each piece of work. Variants are left out, and their parents and elastic jobs come last.

    Kueue tells a parent only of a variant that is admitted. Until then the parent takes over what its variants have
    reserved, or it would seem to wait beside free quota while they wait for their checks.
    """
    parents, slices = [], []
    reserved: dict[str, list[Reservation]] = defaultdict(list)
    for workload in map(Workload.of, workloads):
        if workload.is_parent:
            parents.append(workload)
        elif workload.is_elastic and not (workload.is_finished or workload.is_variant):
            slices.append(workload)
        elif not workload.is_variant:
            yield workload
        elif workload.reservation and not (workload.is_finished or workload.is_evicted):
            reserved[workload.owner.uid].append(workload.reservation)
    yield from _joined(slices)
    for parent in parents:
        if parent.reservation or not (of_variants := reserved.get(parent.uid)):
            yield parent
        else:
            flavors = tuple(flavor for each in of_variants for flavor in each.flavors)
            checks = tuple(check for each in of_variants for check in each.open_checks)
            yield replace(parent, reservation=replace(of_variants[0], flavors=flavors, open_checks=checks))


def _joined(slices: list[Workload]) -> Iterator[Workload]:
    """Give one Workload for each elastic job. While it grows it has two, and the older one holds its quota."""
    by_name = {f"{each.namespace}/{each.name}": each for each in slices}
    replaced = {each.replaces for each in slices}
    for name, newest in by_name.items():
        if name not in replaced:
            older = by_name.get(newest.replaces or "")
            yield replace(older, growth=newest) if older and older.is_admitted and not newest.is_admitted else newest
