"""Clear the way for the queues that leave the inventory: their namespaces move to another queue, or are taken out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

from ..._base.errors import some_of
from ..._base.objects import JSON, labels_of, name_of
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, Key
from ..._changes.enrollment.moves import is_moving
from ..._changes.enrollment.rules import is_enrollments
from ..._changes.enrollment.run import Enrollment
from ..._changes.enrollment.withdrawal import Withdrawal
from ..._changes.queues.layout import Layout
from ..._changes.queues.leftovers import Leftovers
from ..._changes.review.empty_variables import withdrawal_harms
from ..._changes.review.retirement import draining_harms, queue_in_use_harm
from ..._changes.review.verdict import Review
from ..._changes.turns import in_enrollment_turn
from ..._inventory.namespaces import Standing
from ..._kube import Need, Writer
from ..._live.queues import read_local_queues
from ..._live.work.listing import stream_workloads
from ..._live.work.snapshot import Snapshot
from ..._records.closure import is_marked
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import last_known_record
from ..._records.switch.reads import standing_namespaces


class QueueRemoval:
    """Move or withdraw the namespaces of queues that left the inventory, and delete those queues once they are empty.

    Other namespaces move when their deployment is enrolled. They are reviewed here, against the queues as they will be.
    """

    def __init__(
        self,
        layout: Layout,
        record: ClusterRecord,
        listed: Mapping[str, Mapping[str, Standing]],
        leftovers: Leftovers,
    ) -> None:
        """Read the namespaces, and write nothing. `listed` has the kueue_namespaces of each deployment in this run."""
        self._cluster = layout.cluster
        self._layout = layout
        self._record = record
        self._leftovers = leftovers
        self._doomed = [key.name for key in leftovers.to_delete if key.resource is CLUSTER_QUEUE]
        self._listed = listed if record.published_queues else {}
        self._vacating: dict[str, list[str]] = {}
        self._enrollments: list[Enrollment] = []
        for deployment in self._listed:
            standing = standing_namespaces(self._cluster, deployment)
            moving = [name for name, namespace in standing.items() if self._is_moving(deployment, namespace)]
            if moving:
                self._enrollments.append(self._enrollment(deployment, moving))
            # A move that was killed has changed the role, and may have left LocalQueues behind.
            if names := [
                name
                for name, namespace in standing.items()
                if self._is_in_retired_queue(namespace) or (name in moving and is_marked(namespace))
            ]:
                self._vacating[deployment] = names
        self._withdrawals = {deployment: self._withdrawal(deployment) for deployment in self._vacating}
        self.move_steps = {key: obj for each in self._enrollments for key, obj in each.move_steps.items()}
        self._remade = {key for each in self._enrollments for key in each.remade_queues}
        self._users: dict[str, list[str]] = {}

    def note_harms(self, review: Review, going: Collection[Key]) -> None:
        """Tell the review what stands in the way. `going` are the LocalQueues of manifests that are deleted."""
        for enrollment in self._enrollments:
            enrollment.note_harms(review)
        for deployment, withdrawal in self._withdrawals.items():
            review.note(withdrawal_harms(deployment, self._listed[deployment], withdrawal.names))
            withdrawal.note_harms(review)
        for name, keys in self._local_queues().items():
            # A queue that is let go keeps serving all but the enrolled namespaces.
            users = (key for key in keys if name in self._doomed or self._is_enrollments(key))
            self._users[name] = sorted(str(key) for key in users if key not in going and not self._vacates(key))
            if self._users[name] and name in self._layout.retired:
                review.note([queue_in_use_harm(name, self._users[name])])
        review.note(draining_harms(self._layout, self._doomed))

    @property
    def needs(self) -> list[Need]:
        needed = [need for withdrawal in self._withdrawals.values() for need in withdrawal.needs]
        return needed + [need for enrollment in self._enrollments for need in enrollment.enrolment_needs()]

    def carry_out(self, writer: Writer, review: Review) -> None:
        def vacate(deployment: str) -> None:
            self._withdrawal(deployment).carry_out(writer, review)
            self._enrollment(deployment, self._listed[deployment].keys() & self._vacating[deployment]).move(writer)

        for deployment in self._vacating:
            in_enrollment_turn(writer, deployment, partial(vacate, deployment))

    def deletable(self, warn: Callable[[str], None] = lambda _message: None) -> dict[Key, JSON]:
        """The leftovers, without the queues that are still in use and all that those need. It reads the work anew."""
        if not self._doomed:
            return self._leftovers.to_delete
        holding = {
            workload.reserved_in
            for workload in stream_workloads(Snapshot(self._cluster))
            if workload.reservation and not workload.is_finished
        }
        staying = [name for name in self._doomed if name in holding or self._users[name]]
        for name in staying:
            why = "its running work has ended" if name in holding else f"{some_of(self._users[name])} has gone"
            warn(f"ClusterQueue {name} is not in the inventory. A rollout deletes it once {why}.")
        return self._leftovers.deletable_without(Key(CLUSTER_QUEUE, name) for name in staying)

    def _is_moving(self, deployment: str, namespace: JSON) -> bool:
        wanted, queues = self._listed[deployment].get(name_of(namespace)), self._layout.published_queues
        if wanted is None:
            return False
        # One whose entry still names a queue that goes has nowhere to move to, which its review refuses.
        return self._is_in_retired_queue(namespace) or is_moving(namespace, queues.role_for(wanted.role), queues.names)

    def _is_in_retired_queue(self, namespace: JSON) -> bool:
        role = labels_of(namespace).get(self._record.queues.names.role_label, "")
        return self._record.queues.queue_of_role.get(role) in self._layout.retired

    def _enrollment(self, deployment: str, names: Collection[str]) -> Enrollment:
        stored = last_known_record(self._cluster, deployment)
        return Enrollment(
            self._cluster,
            replace(self._record, published_queues=self._layout.published_queues),
            deployment,
            {name: self._listed[deployment][name] for name in sorted(names)},
            (stored or DeploymentRecord(deployment)).local_queue,
            admission_enabled=stored.admission_enabled if stored else None,
            is_planned=True,
        )

    def _withdrawal(self, deployment: str) -> Withdrawal:
        names = [name for name in self._vacating[deployment] if name not in self._listed[deployment]]
        return Withdrawal(self._cluster, deployment, names)

    def _local_queues(self) -> dict[str, list[Key]]:
        """The LocalQueues that lead to each queue that has left the inventory."""
        names = sorted({*self._doomed, *self._layout.retired})
        if not names:
            return {}
        local_queues = read_local_queues(self._cluster)
        return {
            name: [Key(LOCAL_QUEUE, each.name, each.namespace) for each in local_queues.leading_to(name)]
            for name in names
        }

    def _vacates(self, key: Key) -> bool:
        """Whether this run makes the LocalQueue again for another queue, or deletes it with its namespace's entry."""
        is_vacated = any(key.namespace in names for names in self._vacating.values())
        return is_vacated and (key in self._remade or self._is_enrollments(key))

    def _is_enrollments(self, key: Key) -> bool:
        return is_enrollments(self._cluster.get(*key) or {})
