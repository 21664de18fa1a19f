"""Create the shared queues or change their quotas, and publish them for the other deployments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import partial

from ..._base.errors import ClusterError, Refused, some_of
from ..._base.objects import JSON, now
from ..._base.resources import ADMISSION_CHECK, CLUSTER_QUEUE, COHORT, LOCAL_QUEUE, Key, Resource
from ..._base.stored import Damaged
from ..._changes.guardrails.run import Guardrails, guardrail_reads
from ..._changes.queues.cohort_wake import wake_cohorts, wake_needs
from ..._changes.queues.cuts import join_changes, write_cuts
from ..._changes.queues.layout import QUEUE_NEEDS, Layout, Wanted
from ..._changes.queues.leftovers import Leftovers, leftover_reads
from ..._changes.queues.objects import marked_active
from ..._changes.queues.order import QuotaOrder
from ..._changes.queues.reads import declaration_reads
from ..._changes.review.empty_variables import window_harms
from ..._changes.review.queue_change import QueueChange, Timing
from ..._changes.review.queues import excess_warning, object_harms, review_change
from ..._changes.review.removals import declaration_harms, deletion_harms
from ..._changes.review.scheduling import review_fates
from ..._changes.review.verdict import Review
from ..._inventory.controller.requirements import weighted_by
from ..._inventory.declaration import Declaration
from ..._inventory.declared import budgets_result, takes_gated_jobs
from ..._inventory.namespaces import Standing
from ..._kube import Read
from ..._kube.cluster import Cluster
from ..._kube.permissions import Need, needs, require_permissions, skip_if_forbidden_in_plan
from ..._kube.reconcile import Writer
from ..._kube.waiting import wait_until
from ..._kueue.cluster_queue import stop_policy
from ..._kueue.objects import CONFIGURATION
from ..._live.queues import queue_obstacle
from ..._records.allowances import is_held_by_allowance
from ..._records.names import RESTART_CONTROLLER
from ..._records.records import ClusterRecord, PublishedQueues
from ..._records.store import (
    claim,
    read_cluster_record,
    read_time_rules,
    read_timetable,
    record_needs,
    require_owner,
    time_rules_needs,
    update_cluster_record,
    update_time_rules,
)
from ..._records.time_rules import TimeRules
from . import prerequisites
from .beyond_quotas import changes_beyond_quotas
from .local_queues import ManifestQueues
from .removal import QueueRemoval


@dataclass(frozen=True)
class SharedQueues:
    """The owner's declaration, and the two ways to apply it."""

    writer: Writer
    owner: str
    declared: Declaration
    review: Review
    timeout: int
    warn: Callable[[str], None]
    adopt: bool = False
    moment: datetime | None = None
    """The moment that a dry run is for, if that is not now."""

    def reads(self, *, quotas_only: bool) -> list[Read]:
        """What to prefetch for `change_quotas`, or else for `ensure`."""
        cluster = self.writer.cluster
        others = [] if quotas_only else [*leftover_reads(cluster), *guardrail_reads(cluster)]
        return [*declaration_reads(cluster, self.declared), *others]

    def ensure(self, listed: Mapping[str, Mapping[str, Standing]], *, after_controller: bool) -> JSON:
        """Bring the queues in line with the declaration.

        `listed` has the standing namespaces of each deployment in this run.
        `after_controller` says that in a real run the controller would have been brought in line first.
        """
        cluster, check_mode = self.writer.cluster, self.writer.check_mode
        record, is_served = self._record(), cluster.serves(CLUSTER_QUEUE)
        awaits_controller = check_mode and after_controller
        if is_served and not awaits_controller:
            prerequisites.require_gates(cluster, self.declared, record)
        elif not (is_served or check_mode):
            raise Refused(
                f"This cluster does not serve {CLUSTER_QUEUE.api_version}. "
                "Install Kueue first, with the role gatehouse.kueue.controller."
            )
        layout = Layout.read(cluster, self.declared, record.published_queues, self.moment)
        found = layout.read_objects(layout.objects)
        prerequisites.require_manageable(layout, found, record.published_queues, adopt=self.adopt)
        prerequisites.require_check_controllers(cluster, layout)
        prerequisites.require_references(layout)
        leftovers = Leftovers.find(layout)
        local_queues = ManifestQueues(layout, record, found, leftovers.to_delete)
        found |= dict.fromkeys(local_queues.redirected)
        changed = self._rehearsed(layout, layout.objects, found)
        removal = QueueRemoval(layout, record, listed, leftovers)
        local_queues.note_harms(self.review)
        removal.note_harms(self.review, local_queues.going)
        guardrails = Guardrails(cluster, self.declared, record)
        self.review.note(declaration_harms(layout, leftovers, guardrails, found, changed))
        going = removal.deletable()
        after = changed | removal.move_steps | dict.fromkeys(going)
        order = QuotaOrder({**found, **going}, after if is_served else {})
        review = self._review(layout, order)
        needed = [*_needs(layout), *leftovers.needs, *guardrails.needs, *removal.needs, *local_queues.needs]
        needed += [*wake_needs(order.cohorts_left), *time_rules_needs(cluster, layout.timetable.rules)]
        require_permissions(cluster, "manage the queues", needed)
        if is_served:
            with (
                suppress(ClusterError) if awaits_controller else nullcontext(),
                skip_if_forbidden_in_plan(cluster, "what Kueue says to kueue_manifests", self.warn),
            ):
                prerequisites.rehearse_manifests(layout, changed)
        for warning in (*prerequisites.adoption_warnings(layout, found), *local_queues.warnings(listed)):
            self.warn(warning)

        if not check_mode:
            claim(self.writer, self.owner, self.declared.names)
        guardrails.apply(self.writer)
        self._lay_foundations(layout, found, record)
        cut = self._write_quotas(layout, layout.objects, order)
        self._wait_until_active(layout.published_queues)
        removal.carry_out(self.writer, self.review)
        with local_queues.making_way(self.writer, self.review):
            self._write(layout, layout.objects, found, LOCAL_QUEUE)
        for key in (key for key in removal.deletable(self.warn) if key.resource is not LOCAL_QUEUE):
            self.writer.reconcile(*key, partial(self._checked_deletion, key), leftovers.to_delete[key])
        join_changes(self.writer, cut)
        leftovers.let_go(self.writer, self.warn)
        update_cluster_record(self.writer, partial(_published, self.owner, layout.published_queues))
        wake_cohorts(self.writer, order.cohorts_left)
        return self._result(layout, layout.published_queues, review)

    def change_quotas(self) -> JSON:
        """Change the quotas and limits of ClusterQueues and Cohorts, and nothing else, whatever else has drifted."""
        cluster = self.writer.cluster
        published_queues = self._record().queues
        layout = Layout.read(cluster, self.declared, published_queues, self.moment)
        if missing := sorted(
            published_queues.role_of_queue.keys() & layout.published_queues.role_of_queue - layout.live.keys()
        ):
            raise Refused(f"ClusterQueue {some_of(missing)} is gone. Run gatehouse.kueue.rollout to restore it.")
        found = layout.read_objects({*layout.quota_objects, *layout.manifests})
        if others := [*changes_beyond_quotas(layout, published_queues, found)]:
            raise Refused(
                f"The inventory changes more than quotas: {some_of(others)}. Apply that with gatehouse.kueue.rollout."
            )
        order = QuotaOrder(found, self._rehearsed(layout, layout.quota_objects, found))
        review = self._review(layout, order)
        needed = [*needs("patch", *(key.resource for key in layout.quota_objects))]
        require_permissions(cluster, "change quotas", needed + time_rules_needs(cluster, layout.timetable.rules))
        join_changes(self.writer, self._write_quotas(layout, layout.quota_objects, order))
        self._wait_until_active(published_queues)
        return self._result(layout, published_queues, review)

    def _record(self) -> ClusterRecord:
        record = read_cluster_record(self.writer.cluster)
        require_owner(record, self.owner, self.declared.names)
        return record

    def _checked(self, layout: Layout, key: Key, decide: Wanted, live: JSON | None) -> JSON:
        """The wanted object, checked against the live one. The write asks again, since that may have changed."""
        wanted = decide(live)
        if live:
            self.review.conclude(object_harms(layout, key, live, wanted))
        return wanted

    def _checked_deletion(self, key: Key, live: JSON | None) -> None:
        """Ask that an object does not exist, unless someone has held or edited it meanwhile."""
        if live:
            self.review.conclude(deletion_harms(key, live))

    def _rehearsed(
        self, layout: Layout, objects: Mapping[Key, Wanted], found: Mapping[Key, JSON | None]
    ) -> dict[Key, JSON | None]:
        """Each object that is to change, as it will be."""
        rehearsal = Writer(self.writer.cluster, check_mode=True)
        after = {key: rehearsal.reconcile(*key, decide, found[key]) for key, decide in objects.items()}
        for key, decide in objects.items():
            if live := found[key]:
                self.review.note(object_harms(layout, key, live, decide(live)))
        return {key: obj for key, obj in after.items() if obj != found[key]}

    def _review(self, layout: Layout, order: QuotaOrder) -> JSON:
        """Conclude the review, and return what work has reserved beyond its new budget, as `excess`."""
        excess = []
        recorded = _recorded_rules(layout.cluster)
        self.review.note(window_harms(recorded, self.declared.empty_variables, layout.moment))
        is_retimed = bool(recorded.ordinary) and recorded != layout.timetable.rules
        if order.after or is_retimed:
            change = QueueChange(
                layout.cluster,
                order.steps,
                shares_fairly=bool(weighted_by(self.declared)),
                has_waits=bool(order.stages),
                timing=Timing(read_timetable(layout.cluster, recorded), layout.timetable, layout.moment),
            )
            review_fates(self.review, change)
            excess = review_change(layout, change, self.review, self.warn)
        self.review.conclude()
        return {"excess": excess}

    def _lay_foundations(self, layout: Layout, found: Mapping[Key, JSON | None], record: ClusterRecord) -> None:
        self._write(layout, layout.objects, found, *{*CONFIGURATION} - {COHORT, CLUSTER_QUEUE, LOCAL_QUEUE})
        for name in (name for name, check in layout.checks.items() if check.controller == RESTART_CONTROLLER):
            self.writer.reconcile(
                ADMISSION_CHECK.status, name, None, marked_active, self.writer.cluster.get(ADMISSION_CHECK, name)
            )
        if not self.writer.check_mode:
            prerequisites.wait_for_checks(self.writer.cluster, layout, record, self.timeout)

    def _write_quotas(self, layout: Layout, objects: Mapping[Key, Wanted], order: QuotaOrder) -> set[Key]:
        """Write the rules over time, then the Cohorts and ClusterQueues. Returns those cut or moved ahead."""

        def look_again(key: Key, live: JSON) -> None:
            if key in objects:
                self._checked(layout, key, objects[key], live)

        # First, so that after a killed run the timekeeper goes on towards the new quotas, and not back.
        update_time_rules(self.writer, layout.timetable.rules)
        cut = write_cuts(self.writer, order, look_again, self.timeout)
        for kind in (COHORT, CLUSTER_QUEUE):
            self._write(layout, objects, {**order.before, **cut}, kind)
        return {*cut}

    def _write(
        self, layout: Layout, objects: Mapping[Key, Wanted], found: Mapping[Key, JSON | None], *kinds: Resource
    ) -> None:
        for key in (key for key in objects if key.resource in kinds):
            self.writer.reconcile(*key, partial(self._checked, layout, key, objects[key]), found[key])

    def _wait_until_active(self, published_queues: PublishedQueues) -> None:
        if not self.writer.check_mode:
            obstacle = partial(queue_obstacle, self.writer.cluster, published_queues)
            wait_until("the queues to be Active", obstacle, self.timeout)

    def _result(self, layout: Layout, published_queues: PublishedQueues, review: JSON) -> JSON:
        queues = {name: live for name, live in layout.live.items() if not is_held_by_allowance(live)}
        stopped = {name: policy for name, live in queues.items() if (policy := stop_policy(live))}
        for name, balance in layout.timetable.balances(layout.moment).items():
            if balance.is_low:
                self.warn(f"ClusterQueue {name} {balance.summary}.")
        for name, policy in stopped.items():
            self.warn(
                f"ClusterQueue {name} is stopped (stopPolicy {policy}), and stays so. "
                "To start it again, use gatehouse.kueue.queue_hold with state: open."
            )
        for report in review["excess"]:
            self.warn(excess_warning(report))
        return budgets_result(self.declared.at(layout.moment).all_queues) | {
            "windows": [each.name for each in layout.timetable.rules.open_windows(layout.moment)],
            "destinations": {key: value for key, value in asdict(published_queues).items() if key != "published_at"},
            "stopped": [*stopped],
            **review,
        }


def _recorded_rules(cluster: Cluster) -> TimeRules:
    """Read the rules that a run replaces. A damaged record is replaced like a missing one."""
    with suppress(Damaged):
        return read_time_rules(cluster)
    return TimeRules()


def _needs(layout: Layout) -> Iterator[Need]:
    yield from (*QUEUE_NEEDS, *record_needs("cluster"))
    yield from needs("create patch", *(key.resource for key in layout.objects))
    if any(map(takes_gated_jobs, layout.wanted.values())):
        yield Need("patch", ADMISSION_CHECK.status)


def _published(owner: str, published_queues: PublishedQueues, record: ClusterRecord) -> ClusterRecord:
    since = record.published_queues.published_at if record.published_queues else now()
    return replace(record, owner=owner, published_queues=replace(published_queues, published_at=since))
