"""What runs outside any quota, in the namespaces where work queues."""

from ..._base.amounts import Amounts, as_strings, total
from ..._base.objects import JSON, grouped, is_terminating
from ..._kueue.jobs import ON_A_NODE, GenericJob
from ..._kueue.kinds import POD
from ..._kueue.labels import KUEUE_MANAGED_LABEL
from ..._kueue.pods.charge import pod_charge
from ..._kueue.pods.pod_spec import PodSpec
from ..._kueue.workloads import Workload
from ..._live.work.snapshot import Snapshot
from ..._records.namespaces import EXEMPT


class OutsideQuota:
    """The running Pods that no Workload pays for.

    Make it before the Workloads are read, and show it each of them. A Pod that is newer would seem to have none.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._charged: set[str] = set()
        namespaces = [
            name
            for name, each in snapshot.namespace_info.items()
            if each.is_enrolled or (snapshot.local_queues.in_namespace(name) and snapshot.manages(name))
        ]
        self._pods = [
            (GenericJob.of(POD, raw), pod_charge(PodSpec.from_json(raw["spec"]), snapshot.rules))
            for raw in snapshot.cluster.list_in(POD, namespaces, {KUEUE_MANAGED_LABEL: False}, fields=ON_A_NODE)
            if not is_terminating(raw)
        ]

    def see_workload(self, workload: Workload) -> None:
        if workload.reservation:
            self._charged.update(owner.uid for owner in workload.owners)

    def as_result(self) -> JSON:
        info = self._snapshot.namespace_info
        outside = [each for each in self._pods if not self._is_charged(each[0])]
        exempt = grouped(
            (each for each in outside if info[each[0].namespace].exempts(each[0])), lambda each: each[0].namespace
        )
        by_source = grouped(outside, lambda each: (each[0].namespace, *each[0].maker))
        return {
            "exempt_services": [
                {"namespace": name} | _sum(exempt.get(name, []))
                for name in sorted(info)
                if info[name].services == EXEMPT
            ],
            "outside_quota": [
                {"namespace": namespace, "kind": kind, "name": name, "exempt": info[namespace].exempts(pods[0][0])}
                | _sum(pods)
                for (namespace, kind, name), pods in sorted(by_source.items())
            ],
        }

    def _is_charged(self, pod: GenericJob) -> bool:
        return any(owner.uid in self._charged for owner in self._snapshot.owner_chain.ancestors(pod.owners))


def _sum(pods: list[tuple[GenericJob, Amounts]]) -> JSON:
    return {"pods": len(pods), "requests": as_strings(total(charge for _, charge in pods))}
