"""Compare the Pods that run with what Kueue charges for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ...._base.amounts import Amounts, exceeding, total
from ...._base.objects import JSON, namespace_of
from ...._base.quantity import ZERO
from ...._base.text import amounts_text
from ...._kueue.jobs import GenericJob, is_service_kind
from ...._kueue.kinds import KINDS, POD
from ...._kueue.outside_quota import QuotaHolders, RunningPod
from ...._kueue.pods.charge import KueueRules
from ...._kueue.workloads import Ancestors, Workload
from ...._live.work.work import Work
from ...._records.namespaces import QUEUE, NamespaceInfo


@dataclass
class PodCheckup:
    """Compares running Pods with their Workloads. It is shown the Workloads first."""

    namespaces: Mapping[str, NamespaceInfo]
    rules: KueueRules
    ancestors: Ancestors
    kinds: Collection[str] = tuple(KINDS)
    """Those that Kueue manages here. It is meant to leave the others alone."""
    queueing_since: Mapping[str, str] = field(default_factory=dict)
    """For each namespace, the time from which new work gets a queue without naming one."""
    _with_workload: set[str] = field(default_factory=set)
    _running: dict[str, list[Amounts]] = field(default_factory=lambda: defaultdict(list))
    _uncharged: list[GenericJob] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._holders = QuotaHolders(self.ancestors)

    def see_workload(self, workload: Workload) -> None:
        self._holders.see_workload(workload)
        self._with_workload.update(owner.uid for owner in workload.owners)

    def see_pod(self, raw: JSON) -> None:
        is_enrolled = self.namespaces.get(namespace_of(raw), NamespaceInfo()).is_enrolled
        if not (is_enrolled and (pod := RunningPod.of(raw, self.rules))):
            return
        uids = chain([pod.job.uid], (owner.uid for owner in self.ancestors(pod.job.owners)))
        # A Workload that still waited when it was read may have been admitted since.
        if uid := next((uid for uid in uids if uid in self._with_workload), None):
            self._running[uid].append(pod.charge)
        elif self._holders.is_outside_quota(pod) and self._should_queue(pod.job):
            self._uncharged.append(pod.job)

    def _should_queue(self, pod: GenericJob) -> bool:
        """Whether Kueue is meant to manage the Pod, so that running outside the quota is worth a finding."""
        if pod.source[0] == "DaemonSet" or self.namespaces[pod.namespace].exempts(pod):
            return False
        return not {POD.kind, *(owner.kind for owner in self.ancestors(pod.owners))}.isdisjoint(self.kinds)

    def pods_of(self, workload: Workload) -> list[Amounts]:
        """The charge of each running Pod of the Workload.

        A StatefulSet's Pods are counted under it, and the members of a Pod group each under its own UID.
        """
        return [charge for owner in workload.owners for charge in self._running.get(owner.uid, ())]

    def wrongly_charged(self, holders: Sequence[Work]) -> Iterator[str]:
        # Which Pods are whose is unknown where one owner has several Workloads.
        workloads_of = Counter(work.job.uid for work in holders)
        for work in holders:
            if work.workload is None or workloads_of[work.job.uid] > 1:
                continue
            pods = self.pods_of(work.workload)
            runs = total(pods)
            charged = {name: each for name, each in work.workload.requests.items() if each and name != "pods"}
            # Kueue can charge an extended resource as the device behind it.
            is_partial = self.rules.ignores_uncovered or not self.rules.devices.isdisjoint(charged)
            charged = {name: each for name, each in charged.items() if name not in self.rules.devices}
            counted = {name: each for name, each in runs.items() if name in charged or not is_partial}
            is_complete = 0 < len(pods) == work.workload.pod_count
            if exceeding(counted, dict.fromkeys(counted, ZERO) | charged) or (is_complete and counted != charged):
                yield f"{work} (charged {amounts_text(charged)}; runs {amounts_text(runs)})"

    def unmanaged(
        self, queued: Collection[str], existing: Mapping[str, str], switched_off: set[str]
    ) -> Iterator[tuple[str, str]]:
        """The code of a finding and the name, for all that runs without quota.

        `existing` has the creation time of each Job and StatefulSet by UID. `queued` are those that name a queue.
        """
        for pod in self._uncharged:
            is_managed = any(owner.uid in queued for owner in pod.owners)
            # The Pods of a deleted Job can outlast its Workload by a moment.
            is_leaving = any(owner.kind == "Job" and owner.uid not in existing for owner in pod.owners)
            if not (is_managed or is_leaving) and switched_off.isdisjoint(self.namespaces[pod.namespace].deployments):
                kind, name = pod.maker
                created = min(existing.get(uid, pod.created) for uid in (pod.uid, *(each.uid for each in pod.owners)))
                yield self._older(pod, created) or "unmanaged_work", f"{kind} {pod.namespace}/{name}"

    def _older(self, pod: GenericJob, created: str) -> str | None:
        """The code of the warning for older work, or None.

        Work that was there before admission was on is meant to go on, so it gets only a warning.
        """
        namespace, (kind, name) = self.namespaces[pod.namespace], pod.maker
        is_older_work = f"{kind}/{name}" in namespace.older_work
        if is_service_kind(kind):
            return "older_services" if is_older_work or namespace.services == QUEUE else None
        return "older_jobs" if is_older_work or created <= self.queueing_since.get(pod.namespace, "") else None
