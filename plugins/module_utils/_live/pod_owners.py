"""Who owns the Pods of some namespaces, whichever kind that is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from .._base.amounts import Amounts, total
from .._base.objects import namespace_of
from .._kube import Cluster
from .._kueue.jobs import is_part_of_a_job, names_a_queue, never_ends
from .._kueue.kinds import POD
from .._kueue.outside_quota import RunningPod
from .._kueue.pods.charge import KueueRules
from .._records.switch.owners import as_owner, owner_of_pod

_UNENDED = "status.phase!=Succeeded,status.phase!=Failed"


class PodOwners:
    """The owners of the unended Pods in some namespaces, by whether Kueue admitted those Pods."""

    def __init__(self, cluster: Cluster, namespaces: Collection[str]) -> None:
        self.queued: dict[str, set[str]] = defaultdict(set)
        self.requests: dict[str, Amounts] = defaultdict(dict)
        self._unqueued: dict[str, set[str]] = defaultdict(set)
        self._lasting_pods: set[str] = set()
        rules = KueueRules()
        for pod in cluster.list_in(POD, namespaces, fields=_UNENDED):
            place, is_queued = namespace_of(pod), names_a_queue(pod) or is_part_of_a_job(pod)
            if owner := owner_of_pod(pod):
                (self.queued if is_queued else self._unqueued)[place].add(owner)
            if never_ends(pod):
                self._lasting_pods.add(as_owner(POD, pod))
            if not is_queued and (running := RunningPod.of(pod, rules)):
                self.requests[place] = total([self.requests[place], running.charge])

    def outside_kueue(self, namespace: str) -> set[str]:
        """The owners none of whose Pods Kueue admitted.

        A Pod that never ends is left out: what it starts is new work each time, as a CronJob's Jobs are.
        """
        return self._unqueued[namespace] - self.queued[namespace] - self._lasting_pods
