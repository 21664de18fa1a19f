"""What is wrong with the work in a cluster, beyond the reason that each piece waits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..._errors import some_of
from ..._json import JSON, dig
from .. import figures
from ..admission.enrollment import is_unfinished
from ..admission.territory import Place
from ..amounts import Amounts, exceeding, total
from ..incidents.findings import Finding
from ..incidents.managed_work import Candidate, is_kueues_pod
from ..objects import is_terminating, labels_of, name_of, namespace_of
from ..pods.charge import KueueRules, pod_charge
from ..pods.pod_spec import PodSpec
from ..quantity import ZERO
from ..status.backlog import Entry
from ..status.causes import Cause
from ..status.diagnosis import PATIENCE_SECONDS
from ..status.queued_work import Work, seconds_since, true_since
from ..status.workloads import Workload, owners_of
from .checkup import Caution
from .sandbox_checkup import deadlock_findings, orphan_findings

_NAMED = 5
_RELEASE_LABEL = "app.kubernetes.io/instance"
# Longer than the grace period of a runner's Pod.
_EVICTION_SECONDS = 300
_MANY_EVICTIONS = 3
_MANY_FINISHED = 10_000


@dataclass
class WorkCheckup:
    """Is shown the Workloads, then the Pods, then the Jobs and StatefulSets, and keeps little of each."""

    places: Mapping[str, Place]
    rules: KueueRules
    entries: list[Entry] = field(default_factory=list)
    _found: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _finished: int = 0
    _pod_counts: dict[str, int] = field(default_factory=dict)
    """By the UID of whatever has a Workload."""
    _running: dict[str, list[Amounts]] = field(default_factory=lambda: defaultdict(list))
    _unmanaged: list[Candidate] = field(default_factory=list)
    _work: dict[str, Work] = field(default_factory=dict)
    _releases: dict[str, str] = field(default_factory=dict)
    _existing: set[str] = field(default_factory=set)
    _live_runners: set[Place] = field(default_factory=set)

    def see_workload(self, workload: Workload, raw: JSON) -> None:
        self._pod_counts |= dict.fromkeys((owner.uid for owner in workload.owners), _pod_count(raw))
        self._finished += workload.is_finished
        if workload.is_finished or workload.is_variant:
            return
        name = f"{workload.owner.kind} {workload.namespace}/{workload.owner.name}"
        evicted = true_since(raw, "Evicted")
        if evicted and workload.reserved_in and seconds_since(evicted) > _EVICTION_SECONDS:
            self._found["eviction_stuck"].append(name)
        evictions = dig(raw, "status", "schedulingStats", "evictions", default=())
        if (times := sum(each["count"] for each in evictions)) >= _MANY_EVICTIONS:
            self._found["evicted_often"].append(f"{name} ({times} times: {some_of([e['reason'] for e in evictions])})")

    def see_pod(self, pod: JSON) -> None:
        candidate = Candidate.of("Pod", pod)
        if candidate.is_finalizing and seconds_since(pod["metadata"]["deletionTimestamp"]) > PATIENCE_SECONDS:
            self._found["finalizer"].append(f"Pod {candidate.namespace}/{candidate.name}")
        is_enrolled = self.places.get(candidate.namespace, Place()).is_enrolled
        if not (is_enrolled and dig(pod, "spec", "nodeName") and is_unfinished("Pod", pod)) or is_terminating(pod):
            return
        uids = [*(owner.uid for owner in candidate.owners), candidate.uid]
        if uid := next((uid for uid in uids if uid in self._pod_counts), None):
            self._running[uid].append(pod_charge(PodSpec.from_json(pod["spec"]), self.rules))
        elif not is_kueues_pod(pod) and candidate.source[0] != "DaemonSet":
            self._unmanaged.append(candidate)

    def see_work(self, kind: str, raw: JSON) -> None:
        work, place = Work.of(kind, raw), self.places.get(namespace_of(raw), Place())
        self._existing.add(work.uid)
        if not is_unfinished(kind, raw) or is_terminating(raw):
            return
        if kind == "Job" and name_of(raw) == place.job_id:
            self._live_runners.add(_job_of(place))
        if any(owner.uid in self._pod_counts for owner in owners_of(raw)):
            self._pod_counts.setdefault(work.uid, 0)  # A part of something that Kueue manages, such as a JobSet.
        if work.local_queue:
            self._work[work.uid] = replace(work, pod_spec={})
            self._releases[work.uid] = labels_of(raw).get(_RELEASE_LABEL, "")

    def findings(self, budgets: Mapping[str, Amounts], switched_off: Iterable[str]) -> Iterator[Finding]:
        """`switched_off` are the deployments whose new work is meant to run unmanaged."""
        entries = [entry for entry in self.entries if not entry.place.is_canary]
        orphans = [entry for entry in entries if self._is_orphan(entry)]
        yield from orphan_findings(orphans)
        for queue, budget in budgets.items():
            in_queue = [entry for entry in entries if entry.cluster_queue == queue and not self._is_orphan(entry)]
            yield from deadlock_findings(queue, budget, in_queue, self._releases)
        yield from _cause_findings(entries)
        for entry in entries:
            self._compare_with_work(entry)
        self._note_unmanaged({*switched_off})
        for code, (kind, what, step) in _TEXTS.items():
            if names := self._found[code]:
                yield kind(code, f"{what}: {some_of([*dict.fromkeys(names)], _NAMED)}.", step)
        if self._finished >= _MANY_FINISHED:
            yield Caution(
                "finished_workloads",
                f"{self._finished} finished Workloads take up the controller's memory.",
                "give Jobs a ttlSecondsAfterFinished, or set objectRetentionPolicies in kueue_controller_config",
            )

    def _is_orphan(self, entry: Entry) -> bool:
        is_service = entry.owner.kind == "StatefulSet" and entry.owner.uid in self._work
        return is_service and entry.place.job_id is not None and _job_of(entry.place) not in self._live_runners

    def _compare_with_work(self, entry: Entry) -> None:
        work, workload = self._work.get(entry.owner.uid), entry.workload
        if workload is None or not entry.holds_quota or workload.is_evicted:
            return
        if (
            entry.state == "admitted"
            and entry.verdict is None
            and work
            and seconds_since(entry.since) > PATIENCE_SECONDS
        ):
            if work.is_suspended:
                self._found["admitted_but_suspended"].append(str(entry))
            elif work.pod_count == 0 and not self._running[work.uid]:
                self._found["idle_holder"].append(str(entry))
        if work and work.local_queue != workload.local_queue:
            self._found["queue_changed"].append(f"{entry} (in {workload.local_queue}, names {work.local_queue})")
        # A StatefulSet's Pods are counted under it, and the members of a Pod group each under its own UID.
        pods = [charge for owner in workload.owners for charge in self._running.get(owner.uid, ())]
        runs, charged = total(pods), {name: each for name, each in entry.requests.items() if each and name != "pods"}
        counted = {name: each for name, each in runs.items() if name in charged or not self.rules.ignores_uncovered}
        is_complete = len(pods) == self._pod_counts.get(entry.owner.uid)
        if exceeding(counted, dict.fromkeys(counted, ZERO) | charged) or (pods and is_complete and counted != charged):
            self._found["charge_differs"].append(
                f"{entry} (charged {figures.amounts(charged)}; runs {figures.amounts(runs)})"
            )

    def _note_unmanaged(self, switched_off: set[str]) -> None:
        for pod in self._unmanaged:
            is_managed = any(owner.uid in self._work or owner.uid in self._pod_counts for owner in pod.owners)
            # The Pods of a deleted Job can outlast its Workload by a moment.
            is_leaving = any(owner.kind == "Job" and owner.uid not in self._existing for owner in pod.owners)
            if not (is_managed or is_leaving) and switched_off.isdisjoint(self.places[pod.namespace].deployments):
                kind, name = next(((each.kind, each.name) for each in pod.owners if each.kind == "Job"), pod.source)
                self._found["unmanaged_work"].append(f"{kind} {pod.namespace}/{name}")
        waiting = {entry.owner.uid for entry in self.entries}
        for work in self._work.values():
            place = self.places.get(work.namespace)
            if place and not (place.is_enrolled or work.is_suspended or work.uid in waiting):
                self._found["queue_ignored"].append(f"{work.kind} {work.namespace}/{work.name}")


_TEXTS: dict[str, tuple[type[Finding], str, str]] = {
    "unmanaged_work": (
        Finding,
        "Running in an enrolled namespace without taking quota",
        "let it finish or delete it. New work there needs a queue label, or a LocalQueue named default",
    ),
    "charge_differs": (
        Finding,
        "Charged for something other than its Pods request",
        "state every request in the template, and submit it again. A LimitRange, a webhook or a resize changed the Pod",
    ),
    "eviction_stuck": (
        Finding,
        "Evicted minutes ago, and still holding quota",
        "delete its remaining Pods; if there are none, delete its Workload, which Kueue makes again",
    ),
    "admitted_but_suspended": (
        Finding,
        "Admitted and holding quota, yet still suspended",
        "look for a webhook or policy that refuses Kueue's update, with kubectl describe and in the controller's log",
    ),
    "idle_holder": (Finding, "Scaled to zero, yet still holding quota", "delete its Workload"),
    "queue_changed": (Finding, "Holding quota in another queue than it names", "delete it and create it again"),
    "finalizer": (
        Finding,
        "Deleted, but kept by Kueue's finalizer until their Pod group ends",
        "delete the group's other Pods and its Workload, and Kueue lets go",
    ),
    "evicted_often": (Caution, "Evicted again and again", "for PodsReadyTimeout, find out why its Pods stay unready"),
    "queue_ignored": (
        Caution,
        "Naming a queue in a namespace that is not enrolled, so running without quota",
        "when it has finished, add the namespace to kueue_namespaces if it should queue",
    ),
}


def _job_of(place: Place) -> Place:
    """The same for both of a job's namespaces."""
    return Place(place.deployments, place.job_id)


def _pod_count(workload: JSON) -> int:
    return sum(pod_set.get("count", 1) for pod_set in workload["spec"]["podSets"])


def _cause_findings(entries: Iterable[Entry]) -> Iterator[Finding]:
    by_cause: dict[Cause, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.verdict and entry.verdict.fault:
            by_cause[entry.verdict.cause].append(entry)
    for cause, (first, *others) in by_cause.items():
        # Somebody chose these.
        kind = Caution if cause in (Cause.GATED, Cause.HELD, Cause.QUEUE_HELD) else Finding
        alike = f" Likewise {some_of([*map(str, others)], _NAMED)}." if others else ""
        if first.verdict:
            yield kind(cause.value, f"{first}: {first.verdict.why}{alike}", first.verdict.step)
