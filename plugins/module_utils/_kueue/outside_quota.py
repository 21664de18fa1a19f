"""Which Pods run outside the quota: those that take up room on a node while no Workload pays for them."""

from __future__ import annotations

from typing import NamedTuple, Self

from .._base.amounts import Amounts
from .._base.objects import JSON, dig, is_terminating
from .jobs import GenericJob, is_kueues_pod
from .kinds import POD
from .pods.charge import KueueRules, pod_charge
from .pods.pod_spec import PodSpec
from .workloads import Ancestors, Workload


class RunningPod(NamedTuple):
    """A Pod that takes up room on a node, and what Kueue would charge for it."""

    job: GenericJob
    charge: Amounts
    is_kueues: bool
    """Whether Kueue manages the Pod itself, and so let it start only once it had quota."""

    @classmethod
    def of(cls, raw: JSON, rules: KueueRules) -> Self | None:
        """Describe the Pod, or return None if it has no node, has ended or is being deleted."""
        if not dig(raw, "spec", "nodeName") or POD.ending(raw) or is_terminating(raw):
            return None
        charge = pod_charge(PodSpec.from_json(raw["spec"]), rules)
        return cls(GenericJob.of(POD, raw), charge, is_kueues=is_kueues_pod(raw))


class QuotaHolders:
    """The jobs whose Workloads hold quota. Show it every Workload before asking about a Pod."""

    def __init__(self, ancestors: Ancestors) -> None:
        self._ancestors = ancestors
        self._uids: set[str] = set()

    def see_workload(self, workload: Workload) -> None:
        if workload.reservation:
            self._uids.update(owner.uid for owner in workload.owners)

    def is_outside_quota(self, pod: RunningPod) -> bool:
        return not (pod.is_kueues or any(owner.uid in self._uids for owner in self._ancestors(pod.job.owners)))
