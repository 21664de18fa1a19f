"""Take standing namespaces out, and delete LocalQueues, without stranding work that arrives meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property

from ..._base.errors import Refused, raise_refusals
from ..._base.objects import JSON, name_of, namespace_of
from ..._base.patches import satisfies
from ..._base.resources import LOCAL_QUEUE, NAMESPACE
from ..._kube import FEW, Cluster, Need, Writer, concurrently, require_permissions
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._kueue.local_queue import LocalQueue
from ..._records.applied_manifest import is_from_manifest
from ..._records.closure import ClosedTo, MoveNote
from ..._records.store import last_known_record, require_cluster_record
from ..._records.switch.reads import standing_namespaces
from ..closing import Closing, open_namespace
from ..review.namespaces import busy_withdrawal_harms, lost_local_queue_harms
from ..review.verdict import Review
from ..switching import sync_switch
from ..turns import TURN_NEEDS
from .moves import without_state
from .rules import foreign_namespace_fault, is_enrollments, unenrolled_namespace


class Withdrawal:
    """Takes some namespaces of one deployment out. It reads them when it is made, and passes over any not enrolled."""

    def __init__(
        self, cluster: Cluster, deployment: str, names: Collection[str], local_queue: str | None = None
    ) -> None:
        self._cluster = cluster
        self._deployment = deployment
        self._local_queue = local_queue
        self._closing = Closing(cluster)
        self._namespaces: dict[str, JSON] = {}
        if not names:
            return
        record = require_cluster_record(cluster)
        if record.published_queues is None and not standing_namespaces(cluster, deployment).keys() & {*names}:
            return
        self._published_queues = record.queues
        self._unenrolled = unenrolled_namespace(record.queues.names)
        self._record = last_known_record(cluster, deployment)
        found = cluster.get_many(NAMESPACE, names)
        raise_refusals([fault for each in found.values() if (fault := foreign_namespace_fault(each, deployment))])
        self._namespaces = {name: each for name, each in found.items() if not satisfies(each, self._unenrolled)}

    @property
    def names(self) -> list[str]:
        return [*self._namespaces]

    def note_harms(self, review: Review) -> None:
        if self._namespaces:
            review.note(busy_withdrawal_harms(self._cluster, self._namespaces))
            review.note(lost_local_queue_harms(self._queues_to_delete))

    @property
    def needs(self) -> list[Need]:
        names = self.names[:FEW]
        needed = [Need("patch", NAMESPACE, name, name) for name in names]
        needed += [Need(verb, LOCAL_QUEUE, name) for name in names for verb in ("create", "delete")]
        return needed + (TURN_NEEDS if names else []) + (self._closing.needs if self._closes else [])

    def carry_out(self, writer: Writer, review: Review) -> None:
        """Close the namespaces, see that they are still idle, and then delete their LocalQueues and labels."""

        def require_idle() -> None:
            review.conclude(busy_withdrawal_harms(self._cluster, self._namespaces))

        def unenrol(name: str) -> None:
            self._restore_others_queues(writer, name)
            writer.reconcile(NAMESPACE, name, None, lambda live: live and self._unenrolled)

        if not self._namespaces:
            return
        try:
            if self._closes:
                self._closing.install_policy(writer)
                concurrently(lambda name: self._closing.close(writer, name, ClosedTo.ALL), self._namespaces)
                require_idle()
            delete_local_queues(writer, self._queues_to_delete, require_idle)
        except Refused:
            concurrently(lambda name: open_namespace(writer, name), self._namespaces)
            raise
        concurrently(unenrol, self._namespaces)
        if not writer.check_mode:
            sync_switch(writer, self._deployment, None)

    @cached_property
    def _queues_to_delete(self) -> list[JSON]:
        listed = self._cluster.list_in(LOCAL_QUEUE, self._namespaces) if self._cluster.serves(LOCAL_QUEUE) else ()
        return [*filter(self._is_our_queue, listed)]

    @cached_property
    def _closes(self) -> bool:
        is_on = bool(self._namespaces) and (self._record is None or self._record.admission_enabled)
        return is_on and self._closing.is_possible

    def _is_our_queue(self, queue: JSON) -> bool:
        own_name = self._local_queue or (self._record.local_queue if self._record else DEFAULT_LOCAL_QUEUE)
        has_own_name = name_of(queue) == own_name and not is_from_manifest(queue)
        leads_to_ours = LocalQueue.from_json(queue).cluster_queue in self._published_queues.role_of_queue
        return is_enrollments(queue) or (has_own_name and leads_to_ours)

    def _restore_others_queues(self, writer: Writer, namespace: str) -> None:
        """Put back what a killed move has deleted of the LocalQueues that people made."""
        for queue in MoveNote.of(self._namespaces[namespace]).local_queues:
            if not self._is_our_queue(queue) and self._cluster.get(LOCAL_QUEUE, name_of(queue), namespace) is None:
                writer.reconcile(LOCAL_QUEUE, name_of(queue), namespace, queue, None)


def withdraw_namespaces(
    writer: Writer, deployment: str, names: Collection[str], review: Review, local_queue: str | None = None
) -> None:
    withdrawal = Withdrawal(writer.cluster, deployment, names, local_queue)
    withdrawal.note_harms(review)
    review.conclude()
    require_permissions(writer.cluster, "take namespaces out", withdrawal.needs)
    withdrawal.carry_out(writer, review)


def delete_local_queues(writer: Writer, queues: Collection[JSON], require_idle: Callable[[], None]) -> None:
    """Delete LocalQueues, and put them back if work has arrived meanwhile, since that would wait for ever."""
    concurrently(lambda queue: writer.reconcile(LOCAL_QUEUE, name_of(queue), namespace_of(queue), None), queues)
    if writer.check_mode:
        return
    try:
        require_idle()
    except Refused:
        for queue in queues:
            writer.reconcile(LOCAL_QUEUE, name_of(queue), namespace_of(queue), without_state(queue))
        raise
