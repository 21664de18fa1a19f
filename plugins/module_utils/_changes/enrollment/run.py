"""Enrol standing namespaces, and move them to other queues."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

from ..._base.errors import raise_refusals
from ..._base.objects import JSON, labels_of, merged, name_of, namespace_of
from ..._base.patches import satisfies
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, Key
from ..._base.stored import encode
from ..._inventory.namespaces import Standing, roles_of, unknown_role_faults, with_known_roles
from ..._kube import FEW, Cluster, Need, Read, Writer, concurrently, require_permissions
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._live.controller.configuration import read_live_kueue, require_acknowledged
from ..._live.controller.status import require_serving
from ..._records.applied_manifest import is_from_manifest
from ..._records.closure import ClosedTo, is_marked
from ..._records.names import OLDER_WORK_ANNOTATION, SERVICES_LABEL, STANDING_LABEL
from ..._records.namespaces import OlderWork
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import read_cluster_record, read_deployment_record
from ..._records.toggle import rolled_back
from ..closing import Closing, remove_marks, write_with_marks
from ..review.namespaces import capture_harms, unclosed_move_harm
from ..review.scheduling import review_scheduling
from ..review.verdict import Review
from ..switching import SWITCH_ON_NEEDS, sync_switch
from ..turns import TURN_NEEDS
from . import rules
from .moves import Move, is_moving
from .namespace_work import Search, find_late_work, find_older_work


class Enrollment:
    """Enrols or moves some namespaces of one deployment, which it reads once when it is made."""

    def __init__(
        self,
        cluster: Cluster,
        installation: ClusterRecord,
        deployment: str,
        wanted: Mapping[str, Standing],
        local_queue: str,
        off_since: str | None = None,
        *,
        admission_enabled: bool | None,
        is_planned: bool = False,
    ) -> None:
        """Read the namespaces and their LocalQueues.

        `off_since` is given when admission is about to be switched on again. `admission_enabled` is the toggle before
        this run, or None if it was never set. `is_planned` says that the queues of `installation` are yet to be
        written. Their review then covers what the moves do to work.
        """
        self._cluster = cluster
        self._installation = installation
        self._published_queues = installation.queues
        self._deployment = deployment
        self._is_planned = is_planned
        self._wanted = wanted = with_known_roles(wanted, self._published_queues)
        self._roles = roles = roles_of(wanted)
        self._off_since = off_since
        self._admission_enabled = admission_enabled
        self._closing = Closing(cluster)
        self._local_queue = local_queue
        self._namespaces = cluster.get_many(NAMESPACE, roles)
        served = bool(self._namespaces) and cluster.serves(LOCAL_QUEUE)
        queues = cluster.list_in(LOCAL_QUEUE, self._namespaces) if served else []
        self._queues: dict[str, dict[str, JSON]] = {name: {} for name in roles}
        for queue in queues:
            self._queues[namespace_of(queue)][name_of(queue)] = queue

    @cached_property
    def unenrolled(self) -> list[str]:
        """The namespaces that are not as they should be, among them those that a killed run has left marked."""
        return [
            name
            for name in self._roles
            if not self._is_labelled(name) or self._queue_in(name) is None or is_marked(self._namespaces[name])
        ]

    @property
    def move_steps(self) -> dict[Key, JSON]:
        """The namespaces and LocalQueues of the moves that no run has begun, as they will be."""
        steps = {}
        for name, move in self._moves.items():
            if not move.has_begun:
                steps[Key(NAMESPACE, name)] = merged(move.namespace, move.relabelled)
                for queue_name, queue in move.remade.items():
                    steps[Key(LOCAL_QUEUE, queue_name, name)] = merged(queue, {"metadata": {"namespace": name}})
        return steps

    @property
    def remade_queues(self) -> list[Key]:
        return [Key(LOCAL_QUEUE, queue, name) for name, move in self._moves.items() for queue in move.remade]

    def note_harms(self, review: Review) -> None:
        """Refuse what cannot be enrolled at all, and tell the review what enrolling and moving do to work."""
        raise_refusals(unknown_role_faults(self._roles, self._published_queues.queue_of_role, "the namespaces"))
        faults = [
            fault
            for name, namespace in self._namespaces.items()
            for fault in rules.enrolment_faults(
                namespace, self._staying_queue_in(name), self._deployment, self._roles[name], self._published_queues
            )
        ]
        faults += () if self._is_planned else self._selector_faults()
        if self._installation.is_external and self.unenrolled:
            coming = {
                name: labels_of(self._namespaces.get(name)) | labels_of(self._wanted_namespaces[name])
                for name in self.unenrolled
            }
            faults += read_live_kueue(self._cluster).selection_faults(coming)
        if self._installation.controller_namespace in self._roles:
            faults.append(f"Namespace {self._installation.controller_namespace} is Kueue's own. Remove it.")
        raise_refusals(faults)
        self._note_move_harms(review)
        review.note(capture_harms(self._cluster, self._installation.frameworks, self._newly_managed, ()))

    def _note_move_harms(self, review: Review) -> None:
        raise_refusals([fault for move in self._moves.values() for fault in move.faults()])
        unprotected = [name for name in self._moves if self._has_gap(name) and not self._closing.is_possible]
        if unprotected:
            review.note([unclosed_move_harm(unprotected)])
        if self.move_steps and not self._is_planned:
            review_scheduling(review, self._cluster, self.move_steps)

    @cached_property
    def older_work(self) -> dict[str, OlderWork]:
        """The owners whose Pods go past the queue, for each namespace that exists."""
        return find_older_work(self._cluster, self._searches)

    def add_late_work(self, writer: Writer) -> dict[str, OlderWork]:
        """List what has started between the search for older work and the switch, and return the longer lists."""
        searches = {
            name: replace(search, known=self.older_work[name])
            for name, search in self._searches.items()
            if search.looks_for_more
        }
        late = {} if writer.check_mode else find_late_work(self._cluster, searches)
        concurrently(lambda name: writer.reconcile(NAMESPACE, name, None, _with_older_work(late[name])), late)
        if late:
            sync_switch(writer, self._deployment, None)
        return late

    @cached_property
    def _searches(self) -> dict[str, Search]:
        def search(name: str, namespace: JSON) -> Search:
            known, is_first = OlderWork.of(namespace), name in self._newly_defaulted
            has_queued = self._has_default_queue(name)
            resumed_since = self._off_since if has_queued and self._resumes(name) else None
            return Search(
                known,
                looks_for_more=is_first or resumed_since is not None or self._lacks_jobs(known),
                unqueued_since="" if is_first else resumed_since,
                has_chosen_services=bool(self._services_in(name)),
            )

        return {name: search(name, namespace) for name, namespace in self._namespaces.items()}

    def _lacks_jobs(self, known: OlderWork) -> bool:
        """Whether its older Jobs are still to be listed: an earlier release enrolled it, or there were too many."""
        return self._local_queue == DEFAULT_LOCAL_QUEUE and not known.lists_jobs

    def enrolment_needs(self) -> list[Need]:
        names = self.unenrolled
        # Many namespaces come with cluster-wide rights, or the first write finds out.
        return [
            *(Need("create", NAMESPACE) for name in names[:FEW] if name not in self._namespaces),
            *(
                Need("patch", NAMESPACE, name, name)
                for name in names[:FEW]
                if name in self._namespaces and not self._is_labelled(name)
            ),
            *(Need("create", LOCAL_QUEUE, name) for name in names[:FEW] if self._queue_in(name) is None),
            *(Need(verb, LOCAL_QUEUE, name) for name in [*self._moves][:FEW] for verb in ("delete", "create")),
            *(TURN_NEEDS if names else ()),
            *(self._closing.needs if any(map(self._closes, names)) else ()),
        ]

    def enrol(self, writer: Writer, rehearsed: DeploymentRecord | None) -> None:
        """Label the namespaces and create their LocalQueues.

        The switch comes first, so that no namespace is enrolled for a moment without it.
        """
        wanted = {name: self._wanted_namespaces[name] for name in self.unenrolled}
        coming = {name: merged(self._namespaces.get(name, {}), each) for name, each in wanted.items()}
        sync_switch(writer, self._deployment, rehearsed, enrolling=coming)
        self._write_all(writer, wanted)
        if coming and not writer.check_mode:
            sync_switch(writer, self._deployment, None)

    def move(self, writer: Writer) -> None:
        """Lead the namespaces that change their queue to the new one, and change nothing else about them."""
        self._write_all(writer, {name: move.relabelled for name, move in self._moves.items()})

    def _write_all(self, writer: Writer, wanted: Mapping[str, JSON]) -> None:
        if closed := {*filter(self._closes, wanted)}:
            self._closing.install_policy(writer, for_new_namespaces=not closed <= self._namespaces.keys())
        concurrently(lambda name: self._write_one(writer, name, wanted[name]), wanted)

    def _write_one(self, writer: Writer, name: str, wanted: JSON) -> None:
        """Change one namespace and its LocalQueues. It is marked from the first write on, and until the last."""
        live, to_make = self._namespaces.get(name), self._queues_to_make(name)
        marks = self._moves[name].note.mark if name in self._moves else {}
        if self._closes(name):
            marks = merged(marks, ClosedTo.UNQUEUED.mark)
        write_with_marks(writer, name, wanted, marks, live)
        if self._closes(name) and DEFAULT_LOCAL_QUEUE in self._queues[name] and not writer.check_mode:
            self._closing.wait_until_closed(name)
        for queue_name, queue in to_make.items():
            if old := self._queues[name].get(queue_name):
                writer.reconcile(LOCAL_QUEUE, queue_name, name, None, old)
            writer.reconcile(LOCAL_QUEUE, queue_name, name, queue, None)
        if marks or is_marked(live):
            remove_marks(writer, name)

    @cached_property
    def _moves(self) -> dict[str, Move]:
        return {
            name: Move(each, self._queues[name], self._local_queue, self._roles[name], self._published_queues)
            for name, each in self._namespaces.items()
            if is_moving(each, self._roles[name], self._published_queues.names)
        }

    def _queues_to_make(self, name: str) -> dict[str, JSON]:
        target = self._published_queues.queue_of_role[self._roles[name]]
        missing = {} if self._queue_in(name) else {self._local_queue: rules.local_queue(target)}
        return missing | (self._moves[name].remade if name in self._moves else {})

    def _has_gap(self, name: str) -> bool:
        """Whether work must queue there while Kueue knows no default LocalQueue to put it in."""
        must_queue = name in self._moves if self._admission_enabled is None else self._admission_enabled
        return must_queue and DEFAULT_LOCAL_QUEUE in self._queues_to_make(name)

    def _closes(self, name: str) -> bool:
        return self._has_gap(name) and self._closing.is_possible

    def _has_default_queue(self, name: str) -> bool:
        """Whether it has a default LocalQueue, or lacks that only because a run was killed."""
        is_half_done = self._local_queue == DEFAULT_LOCAL_QUEUE and is_marked(self._namespaces[name])
        return DEFAULT_LOCAL_QUEUE in self._queues[name] or is_half_done

    def _staying_queue_in(self, name: str) -> JSON | None:
        """The namespace's LocalQueue, unless that is about to be made again."""
        queue = self._queue_in(name)
        is_replaced = self._is_planned if is_from_manifest(queue) else name in self._moves
        return None if is_replaced else queue

    def _selector_faults(self) -> Iterator[str]:
        """Name each namespace that its ClusterQueue does not select. One from a manifest has its own selector."""
        targets = {name: self._published_queues.queue_of_role[self._roles[name]] for name in self.unenrolled}
        live = self._cluster.get_many(CLUSTER_QUEUE, {*targets.values()})
        for name, target in targets.items():
            labels = {"kubernetes.io/metadata.name": name} | labels_of(self._namespaces.get(name))
            labels |= labels_of(self._wanted_namespaces[name])
            if is_from_manifest(live.get(target)) and not ClusterQueue.from_json(live[target]).selects(labels):
                yield (
                    f"The namespaceSelector of ClusterQueue {target} does not select {name}, so its work would wait "
                    "for ever. Change that in kueue_manifests, where {} selects all, or label the namespace."
                )

    @cached_property
    def _newly_managed(self) -> set[str]:
        managed_label = self._published_queues.names.managed_label
        unmanaged = {name for name, ns in self._namespaces.items() if labels_of(ns).get(managed_label) != "true"}
        if unmanaged and self._installation.is_external:
            theirs = read_live_kueue(self._cluster)
            return {name for name in unmanaged if not theirs.manages(labels_of(self._namespaces[name]))}
        return unmanaged

    @cached_property
    def _newly_defaulted(self) -> set[str]:
        """The namespaces in which Kueue is about to take work that names no queue, for the first time."""

        def starts_defaulting(name: str) -> bool:
            if self._has_default_queue(name):
                return name in self._newly_managed
            return self._local_queue == DEFAULT_LOCAL_QUEUE

        return set(filter(starts_defaulting, self._namespaces))

    def _resumes(self, name: str) -> bool:
        return self._off_since is not None and STANDING_LABEL in labels_of(self._namespaces[name])

    def _services_in(self, name: str) -> str | None:
        return self._wanted[name].services or labels_of(self._namespaces[name]).get(SERVICES_LABEL)

    @cached_property
    def _wanted_namespaces(self) -> dict[str, JSON]:
        has_none = OlderWork([], lists_jobs=self._local_queue == DEFAULT_LOCAL_QUEUE)

        def wanted(name: str) -> JSON:
            labels = rules.namespace_labels(self._deployment, self._wanted[name], self._published_queues)
            return {"metadata": _with_older_work(self.older_work.get(name, has_none))["metadata"] | {"labels": labels}}

        return {name: wanted(name) for name in self._roles}

    def _is_labelled(self, name: str) -> bool:
        return satisfies(self._namespaces.get(name), self._wanted_namespaces[name])

    def _queue_in(self, name: str) -> JSON | None:
        return self._queues[name].get(self._local_queue)


def enrollment_reads(cluster: Cluster, namespaces: Collection[str]) -> list[Read]:
    """What to prefetch for an Enrollment of these namespaces."""
    if not namespaces:
        return []
    return [
        partial(cluster.get_many, NAMESPACE, namespaces),
        partial(cluster.serves, LOCAL_QUEUE),
        partial(cluster.list_in, LOCAL_QUEUE, namespaces),
    ]


def _with_older_work(older: OlderWork) -> JSON:
    return {"metadata": {"annotations": {OLDER_WORK_ANNOTATION: None if older == OlderWork([]) else encode(older)}}}


def enrol_namespaces(
    writer: Writer, deployment: str, wanted: Mapping[str, Standing], local_queue: str | None, review: Review
) -> bool:
    """Enrol the namespaces, and return whether new work queues there: it does not while admission is off."""
    cluster = writer.cluster
    record = read_deployment_record(cluster, deployment)
    if record and record.rollback:
        raise rolled_back(deployment, record.rollback)
    installation = read_cluster_record(cluster)
    queue_name = local_queue or (record.local_queue if record else DEFAULT_LOCAL_QUEUE)
    is_on = record is None or record.admission_enabled
    enrollment = Enrollment(cluster, installation, deployment, wanted, queue_name, admission_enabled=is_on)
    enrollment.note_harms(review)
    review.conclude()
    if enrollment.unenrolled:
        require_acknowledged(cluster, installation)
        require_serving(cluster, installation.controller_namespace, "enrol namespaces")
        require_permissions(cluster, "enrol namespaces", enrollment.enrolment_needs() + SWITCH_ON_NEEDS)
        enrollment.enrol(writer, record)
        enrollment.add_late_work(writer)
    return is_on
