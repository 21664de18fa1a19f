"""What runs outside any quota in the namespaces where work queues, and why."""

from __future__ import annotations

from functools import cached_property

from ..._base.objects import JSON, grouped, labels_of, uid_of
from ..._kueue.jobs import ON_A_NODE, GenericJob
from ..._kueue.kinds import JOB, POD
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE, KUEUE_MANAGED_LABEL, QUEUE_LABEL
from ..._kueue.outside_quota import QuotaHolders, RunningPod, is_a_child
from ..._kueue.workloads import Workload
from ..._records.namespaces import EXEMPT, OlderWork
from ..._records.switch.owners import is_of_unknown_kind, kind_and_name, owner_of_pod
from .outside_pod import REASON_WORDS, OutsidePod, Reason, pods_summed
from .snapshot import Snapshot


class OutsideQuota:
    """The running Pods that no Workload pays for.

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
        self._running = [(pod, owner_of_pod(raw)) for raw in pods if (pod := RunningPod.of(raw, snapshot.rules))]

    def see_workload(self, workload: Workload) -> None:
        self._holders.see_workload(workload)

    @cached_property
    def pods(self) -> list[OutsidePod]:
        return [
            OutsidePod(
                pod.job,
                pod.charge,
                self._reason(pod, owner),
                kind_and_name(owner) if owner else pod.job.maker,
                pod.never_ends,
            )
            for pod, owner in self._unpaid
            if (owner and is_of_unknown_kind(owner)) or not self._is_leaving(pod.job)
        ]

    def as_result(self) -> JSON:
        info = self._snapshot.namespace_info
        exempt = grouped(
            (pod for pod in self.pods if pod.reason is Reason.EXEMPT_SERVICE), lambda pod: pod.job.namespace
        )
        by_source = grouped(self.pods, lambda pod: (pod.job.namespace, *pod.maker))
        return {
            "exempt_services": [
                {"namespace": name} | pods_summed(exempt.get(name, []))
                for name in sorted(info)
                if info[name].services == EXEMPT
            ],
            "outside_quota": [
                {"namespace": namespace, "kind": kind, "name": name, "exempt": pods[0].reason is Reason.EXEMPT_SERVICE}
                | {"reason": pods[0].reason.value, "why": REASON_WORDS[pods[0].reason]}
                | pods_summed(pods)
                for (namespace, kind, name), pods in sorted(by_source.items())
            ],
        }

    @cached_property
    def _unpaid(self) -> list[tuple[RunningPod, str | None]]:
        return [(pod, owner) for pod, owner in self._running if self._holders.is_outside_quota(pod)]

    @cached_property
    def _jobs(self) -> dict[str, JSON]:
        """The metadata of the Jobs that may own such Pods, by UID."""
        namespaces = {pod.job.namespace for pod, _owner in self._unpaid if pod.job.maker[0] == JOB.kind}
        return {uid_of(each): each for each in self._snapshot.cluster.list_in(JOB, namespaces, metadata_only=True)}

    @cached_property
    def _older_work(self) -> dict[str, set[str]]:
        namespaces = {pod.job.namespace for pod, _owner in self._unpaid}
        return {name: {*OlderWork.of(self._snapshot.namespaces[name]).owners} for name in namespaces}

    def _is_leaving(self, pod: GenericJob) -> bool:
        """Whether its Job was admitted, and has been evicted or deleted. Such a Pod outlasts its quota by a moment."""
        if not self._snapshot.manages(pod.namespace):
            return False
        jobs = [self._jobs.get(owner.uid) for owner in pod.owners if owner.kind == JOB.kind]
        return any(job is None or QUEUE_LABEL in labels_of(job) for job in jobs)

    def _reason(self, pod: RunningPod, owner: str | None) -> Reason:
        snapshot, namespace = self._snapshot, pod.job.namespace
        info = snapshot.namespace_info[namespace]
        records = [snapshot.deployments[each] for each in info.deployments if each in snapshot.deployments]
        default = snapshot.local_queues.get(namespace, DEFAULT_LOCAL_QUEUE)
        kinds = {POD.kind, *(each.kind for each in snapshot.owner_chain.ancestors(pod.job.owners))}
        jobs = (self._jobs.get(each.uid) for each in pod.job.owners if each.kind == JOB.kind)
        created = min([pod.job.created, *(job["metadata"]["creationTimestamp"] for job in jobs if job)])
        queueing_since = max([(default and default.created) or "", *(each.changed_at for each in records)])
        applies = {
            Reason.EXEMPT_SERVICE: info.exempts(pod.job),
            Reason.ADMISSION_OFF: not all(each.admission_enabled for each in records),
            Reason.NOT_INTEGRATED: kinds.isdisjoint(kind.kind for kind in snapshot.kinds),
            Reason.OLDER_WORK: owner in self._older_work[namespace] or (default and created <= queueing_since),
            Reason.CHILD_OF_OTHER_WORK: is_a_child(pod, snapshot.owner_chain.ancestors),
            Reason.NAMES_NO_QUEUE: default is None,
        }
        return next((reason for reason, holds in applies.items() if holds), Reason.UNKNOWN)
