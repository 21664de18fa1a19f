"""What the other Workloads of a cluster say about work that fits, and yet does not start."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Self

from ..._base.resources import WORKLOAD
from ..._kube import Cluster
from ..._kueue.demand import Outline, without_figures
from ..._kueue.workloads import Workload, once_each
from ..kueue_api import kueue_objects
from ..queues import read_local_queues


@dataclass
class Lines:
    """A summary of all the Workloads in some namespaces, which keeps only a few of them."""

    heads: dict[str | None, Workload] = field(default_factory=dict)
    """The first in line of each ClusterQueue."""
    firsts: dict[str | None, dict[tuple[str, Outline], Workload]] = field(default_factory=dict)
    """For each ClusterQueue, the first in line of those that ask for the same in one namespace."""
    unready: list[Workload] = field(default_factory=list)
    """Those that hold quota, and that Kueue has not marked as ready."""
    _answered: dict[tuple[str | None, Outline], Workload] = field(default_factory=dict)

    @classmethod
    def read(cls, cluster: Cluster) -> Self:
        lines, local_queues = cls(), read_local_queues(cluster)
        for workload in once_each(kueue_objects(cluster, WORKLOAD)):
            if workload.is_waiting:
                lines.add_waiting(workload, local_queues.cluster_queue_of(workload.namespace, workload.local_queue))
            elif workload.reservation and not (workload.is_finished or workload.has_ready_pods):
                lines.unready.append(workload)
        return lines

    def add_waiting(self, workload: Workload, queue: str | None) -> None:
        if not workload.backs_off and workload.turn <= self.heads.get(queue, workload).turn:
            self.heads[queue] = workload
        firsts, kind = self.firsts.setdefault(queue, {}), (workload.namespace, workload.outline)
        if not workload.backs_off and workload.turn <= firsts.get(kind, workload).turn:
            firsts[kind] = workload
        if workload.answered_at:
            likeness = queue, without_figures(workload.outline)
            if workload.answered_at >= (self._answered.get(likeness, workload).answered_at or ""):
                self._answered[likeness] = workload

    def answered_alike(self, workload: Workload, queue: str | None) -> Workload:
        """The Workload whose answer from Kueue stands for this one. Of many that ask for the same, it tries one."""
        if workload.why_unreserved:
            return workload
        return self._answered.get((queue, without_figures(workload.outline)), workload)
