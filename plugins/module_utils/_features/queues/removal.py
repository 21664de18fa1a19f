"""Clear the way for the queues that leave the inventory: their namespaces move to another queue, or are taken out."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, name_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, Key
from ..._changes.enrollment.namespace_work import delete_local_queues, require_no_work, require_no_work_in_queues
from ..._changes.enrollment.rules import is_enrollments
from ..._changes.enrollment.run import Enrollment, standing_roles, withdraw_namespaces
from ..._changes.queues.layout import Layout
from ..._changes.review.empty_variables import withdrawal_harms
from ..._changes.review.harms import Harm
from ..._inventory.namespaces import Standing
from ..._kube.reconcile import Writer
from ..._kueue.cluster_queue import Counts
from ..._live.work.snapshot import Snapshot
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import last_known_record


class QueueRemoval:
    """Move or withdraw the namespaces of queues that left the inventory."""

    def __init__(
        self,
        layout: Layout,
        record: ClusterRecord,
        listed: Mapping[str, Mapping[str, Standing]],
        local_queues: Mapping[Key, JSON],
        kept: Collection[Key],
    ) -> None:
        """Check the removal, and write nothing.

        `listed` has the kueue_namespaces of each deployment in this run. `local_queues` are those of manifests that go.
        `kept` are the objects that are let go, and not deleted.
        """
        self._cluster = cluster = layout.cluster
        self._local_queues = local_queues
        self._moving: list[Enrollment] = []
        self._leaving: dict[str, dict[str, Standing]] = {}
        self._require_idle()
        if not layout.retired:
            return
        snapshot = Snapshot(cluster)
        installation = replace(record, published_queues=layout.published_queues)
        vacated: set[str] = set()
        for deployment, wanted in listed.items():
            roles = standing_roles(cluster, deployment, record.queues.names)
            names = [name for name, role in roles.items() if record.queues.queue_of_role.get(role) in layout.retired]
            local_queue = (last_known_record(cluster, deployment) or DeploymentRecord(deployment)).local_queue
            moving = {name: wanted[name] for name in names if name in wanted}
            self._moving.append(Enrollment(cluster, installation, deployment, moving, local_queue, is_planned=True))
            self._leaving[deployment] = {name: Standing("") for name in names if name not in wanted}
            vacated |= {*names}
        if leaving := [name for names in self._leaving.values() for name in names]:
            require_no_work(cluster, leaving)
        for enrollment in self._moving:
            enrollment.require_harmless()
        for name, queue in layout.retired.items():
            self._require_unused(snapshot, queue, vacated, is_kept=Key(CLUSTER_QUEUE, name) in kept)

    def withdrawal_harms(self, listed: Mapping[str, Collection[str]]) -> Iterator[Harm]:
        for deployment, leaving in self._leaving.items():
            yield from withdrawal_harms(deployment, listed[deployment], leaving)

    def carry_out(self, writer: Writer) -> None:
        for enrollment in self._moving:
            enrollment.move(writer)
        for deployment, namespaces in self._leaving.items():
            withdraw_namespaces(writer, deployment, namespaces, None)
        if self._local_queues:
            delete_local_queues(writer, self._local_queues.values(), self._require_idle)

    def _require_idle(self) -> None:
        if places := {(key.namespace or "", key.name) for key in self._local_queues}:
            require_no_work_in_queues(self._cluster, places)

    def _require_unused(self, snapshot: Snapshot, queue: JSON, vacated: Collection[str], *, is_kept: bool) -> None:
        """Refuse while the queue has users. One that is kept goes on serving all but the enrolled namespaces."""

        def is_in_the_way(key: Key) -> bool:
            if is_enrollments(self._cluster.get(*key) or {}):
                return key.namespace not in vacated
            return not (is_kept or key in self._local_queues)

        leading_here = (
            Key(LOCAL_QUEUE, each.name, each.namespace) for each in snapshot.local_queues.leading_to(name_of(queue))
        )
        users = sorted(str(key) for key in leading_here if is_in_the_way(key))
        if not is_kept and (running := Counts.in_status(queue).reserving):
            users.append(f"{running} admitted Workloads")
        if users:
            raise Refused(
                f"The inventory no longer has ClusterQueue {name_of(queue)}, which is in use: {some_of(users)}. Put it "
                "back, or run gatehouse.kueue.rollout for every deployment that has namespaces in it. A LocalQueue "
                "that this collection did not make has to be deleted first."
            )
