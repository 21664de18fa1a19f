"""Which Pods run outside the quota: those that take up room on a node while no Workload pays for them."""

from __future__ import annotations

from typing import NamedTuple, Self

from .._base.amounts import Amounts
from .._base.objects import JSON, dig, is_terminating
from .jobs import GenericJob, is_kueues_pod, is_part_of_a_job, never_ends
from .kinds import JOB, POD
from .pods.charge import KueueRules, pod_charge
from .pods.pod_spec import PodSpec
from .workloads import Ancestors, Workload


class RunningPod(NamedTuple):
    """A Pod that takes up room on a node, and what Kueue would charge for it."""

    job: GenericJob
    charge: Amounts
    is_kueues: bool
    """Whether Kueue manages the Pod itself, and so let it start only once it had quota."""
    is_part_of_a_job: bool
    never_ends: bool

    @classmethod
    def of(cls, raw: JSON, rules: KueueRules) -> Self | None:
        """Describe the Pod, or return None if it has no node, has ended or is being deleted."""
        if not dig(raw, "spec", "nodeName") or POD.ending(raw) or is_terminating(raw):
            return None
        charge = pod_charge(PodSpec.from_json(raw["spec"]), rules)
        return cls(
            GenericJob.of(POD, raw),
            charge,
            is_kueues=is_kueues_pod(raw),
            is_part_of_a_job=is_part_of_a_job(raw),
            never_ends=never_ends(raw),
        )


class QuotaHolders:
    """The jobs whose Workloads hold quota. Show it every Workload before asking about a Pod."""

    def __init__(self, ancestors: Ancestors) -> None:
        self._ancestors = ancestors
        self._uids: set[str] = set()

    def see_workload(self, workload: Workload) -> None:
        if workload.reservation:
            self._uids.update(owner.uid for owner in workload.owners)

    def is_outside_quota(self, pod: RunningPod) -> bool:
        if pod.is_kueues:
            return False
        owners = [*self._ancestors(pod.job.owners)]
        # The chain of owners ends at a Pod, such as Spark's driver.
        is_paid_for = any(each.uid in self._uids or (each.kind == POD.kind and pod.is_part_of_a_job) for each in owners)
        return not is_paid_for or is_a_child(pod, self._ancestors)


def is_a_child(pod: RunningPod, ancestors: Ancestors) -> bool:
    """Whether a Pod or another Job owns it or its Job. Kueue takes it for a part of that, and charges nothing."""
    return not pod.is_part_of_a_job and any(
        owner.kind == POD.kind or (owner.kind == JOB.kind and owner not in pod.job.owners)
        for owner in ancestors(pod.job.owners)
    )
