"""What runs outside any quota, in the namespaces where work queues."""

from __future__ import annotations

from ..._base.amounts import as_strings, total
from ..._base.objects import JSON, grouped
from ..._kueue.jobs import ON_A_NODE
from ..._kueue.kinds import POD
from ..._kueue.labels import KUEUE_MANAGED_LABEL
from ..._kueue.outside_quota import QuotaHolders, RunningPod
from ..._kueue.workloads import Workload
from ..._live.work.snapshot import Snapshot
from ..._records.namespaces import EXEMPT


class OutsideQuota:
    """The status report's sums of the running Pods that no Workload pays for.

    Make it before the Workloads are read, and show it each of them. A Pod that is newer would seem to have none.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._holders = QuotaHolders(snapshot.owner_chain.ancestors)
        namespaces = [
            name
            for name, each in snapshot.namespace_info.items()
            if each.is_enrolled or (snapshot.local_queues.in_namespace(name) and snapshot.manages(name))
        ]
        pods = snapshot.cluster.list_in(POD, namespaces, {KUEUE_MANAGED_LABEL: False}, fields=ON_A_NODE)
        self._pods = [pod for raw in pods if (pod := RunningPod.of(raw, snapshot.rules))]

    def see_workload(self, workload: Workload) -> None:
        self._holders.see_workload(workload)

    def as_result(self) -> JSON:
        info = self._snapshot.namespace_info
        outside = [*filter(self._holders.is_outside_quota, self._pods)]
        exempt = grouped(
            (pod for pod in outside if info[pod.job.namespace].exempts(pod.job)), lambda pod: pod.job.namespace
        )
        by_source = grouped(outside, lambda pod: (pod.job.namespace, *pod.job.maker))
        return {
            "exempt_services": [
                {"namespace": name} | _sum(exempt.get(name, []))
                for name in sorted(info)
                if info[name].services == EXEMPT
            ],
            "outside_quota": [
                {"namespace": namespace, "kind": kind, "name": name, "exempt": info[namespace].exempts(pods[0].job)}
                | _sum(pods)
                for (namespace, kind, name), pods in sorted(by_source.items())
            ],
        }


def _sum(pods: list[RunningPod]) -> JSON:
    return {"pods": len(pods), "requests": as_strings(total(pod.charge for pod in pods))}
