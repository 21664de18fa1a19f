"""Compare the Pods that run with what Kueue charges for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from ...._base.amounts import Amounts, exceeding, total
from ...._base.objects import JSON, namespace_of
from ...._base.quantity import ZERO
from ...._base.text import amounts_text
from ...._kueue.outside_quota import RunningPod, is_a_child
from ...._kueue.pods.charge import KueueRules
from ...._kueue.workloads import Ancestors, Workload
from ...._live.work.work import Work
from ...._records.namespaces import NamespaceInfo


@dataclass
class PodCheckup:
    """Compares running Pods with their Workloads. It is shown the Workloads first."""

    namespaces: Mapping[str, NamespaceInfo]
    rules: KueueRules
    ancestors: Ancestors
    _with_workload: set[str] = field(default_factory=set)
    _running: dict[str, list[Amounts]] = field(default_factory=lambda: defaultdict(list))

    def see_workload(self, workload: Workload) -> None:
        self._with_workload.update(owner.uid for owner in workload.owners)

    def see_pod(self, raw: JSON) -> None:
        is_enrolled = self.namespaces.get(namespace_of(raw), NamespaceInfo()).is_enrolled
        if not (is_enrolled and (pod := RunningPod.of(raw, self.rules))):
            return
        if is_a_child(pod, self.ancestors) and not pod.is_kueues:
            return
        uids = chain([pod.job.uid], (owner.uid for owner in self.ancestors(pod.job.owners)))
        # A Workload that still waited when it was read may have been admitted since.
        if uid := next((uid for uid in uids if uid in self._with_workload), None):
            self._running[uid].append(pod.charge)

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
