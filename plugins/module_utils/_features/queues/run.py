"""Create the shared queues or change their quotas, and publish them for the other deployments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, now
from ..._base.resources import ADMISSION_CHECK, CLUSTER_QUEUE
from ..._kube import Decision, Need, Writer, needs, require_permissions, wait_until
from ..._kueue.cluster_queue import stop_policy
from ..._site.names import QueueNames
from ..._site.queues import objects as queue_objects
from ..._site.queues.applied_budget import last_applied
from ..._site.queues.budget_reads import read_flavor_specs
from ..._site.queues.layout import QUEUE_NEEDS, Key, Layout
from ..._site.queues.partitions import Partition, budgets_result
from ..._site.queues.queue_plan import QueuePlan
from ..._site.queues.reads import queue_obstacle
from ..._site.record_store import (
    claim,
    read_cluster_record,
    record_needs,
    require_destinations,
    require_owner,
    update_cluster_record,
)
from ..._site.records import ClusterRecord, Destinations
from . import prerequisites
from .review import Consent, QueueChange, excess_warning, require_accounted_for, require_unused
from .rules import migrates_anew


@dataclass(frozen=True)
class Queues:
    writer: Writer
    owner: str
    names: QueueNames
    partitions: dict[str, Partition]
    consent: Consent
    timeout: int
    warn: Callable[[str], None]

    def ensure(self, *, after_controller: bool) -> JSON:
        """`after_controller` says that in a real run the controller would have been brought in line first."""
        cluster, check_mode = self.writer.cluster, self.writer.check_mode
        record = self._record()
        if cluster.serves(CLUSTER_QUEUE):
            if not (check_mode and after_controller):
                prerequisites.require_gates(cluster, self.partitions, record)
        elif not check_mode:
            raise Refused(
                f"This cluster does not serve {CLUSTER_QUEUE.api_version}. "
                "Install Kueue first, with the role gatehouse.kueue.controller."
            )
        layout = Layout.read(cluster, self.names, self.partitions, record.destinations)
        found = layout.read_foundations(cluster)
        prerequisites.require_manageable(layout, found, record.destinations, adopt=self.consent.adopt)
        prerequisites.require_check_controllers(cluster, layout)
        excess = self._review(layout, quotas_only=False)
        for queue in layout.retired_queues.values():
            require_unused(cluster, queue)
        leftovers = layout.leftovers(cluster)
        require_permissions(cluster, "manage the queues", _needs(layout, leftovers))

        if not check_mode:
            claim(self.writer, self.owner, self.names)
        self._lay_foundations(layout, found, record)
        for name, plan in layout.plans.items():
            self._write_queue(name, plan, plan.cluster_queue, layout.queues.get(name))
        self._wait_until_active(layout.destinations)
        for key, live in leftovers.items():
            self.writer.reconcile(*key, None, None, live)
        update_cluster_record(self.writer, partial(_published, self.owner, layout.destinations))
        return self._result(layout.destinations, layout.queues, excess)

    def change_quotas(self) -> JSON:
        """Touches the ClusterQueues' quotas and nothing else, whatever else has drifted."""
        cluster = self.writer.cluster
        destinations = require_destinations(self._record())
        layout = Layout.read(cluster, self.names, self.partitions, destinations)
        if missing := [name for name in destinations.role_of_queue if name in layout.plans.keys() - layout.queues]:
            raise Refused(f"ClusterQueue {some_of(missing)} is gone. Run gatehouse.kueue.rollout to restore it.")
        if others := [*_changes_beyond_quotas(layout, destinations)]:
            raise Refused(
                f"kueue_queues changes more than quotas: {some_of(others)}. Apply that with gatehouse.kueue.rollout."
            )
        excess = self._review(layout, quotas_only=True)
        require_permissions(cluster, "change quotas", needs("patch", CLUSTER_QUEUE))
        for name, plan in layout.plans.items():
            self._write_queue(name, plan, plan.quotas, layout.queues[name])
        self._wait_until_active(destinations)
        return self._result(destinations, layout.queues, excess)

    def _record(self) -> ClusterRecord:
        record = read_cluster_record(self.writer.cluster)
        require_owner(record, self.owner, self.names)
        return record

    def _review(self, layout: Layout, *, quotas_only: bool) -> list[JSON]:
        cluster, reports = self.writer.cluster, []
        specs = read_flavor_specs(cluster, layout.queues.values())
        for name, live in layout.queues.items():
            plan = layout.plans[name]
            require_accounted_for(live, plan, self.consent)
            change = QueueChange(cluster, live, plan, specs, self.consent, quotas_only)
            reports += change.review()
            if not quotas_only and migrates_anew(live, plan):
                self.warn(
                    f"The flavors of {name} change, so running work can be evicted to migrate to a preferred one."
                )
        for warning in prerequisites.kept_flavor_warnings(layout, specs):
            self.warn(warning)
        return reports

    def _lay_foundations(self, layout: Layout, found: Mapping[Key, JSON | None], record: ClusterRecord) -> None:
        for key, wanted in layout.foundations.items():
            written = self.writer.reconcile(*key, None, wanted, found[key])
            if key == (ADMISSION_CHECK, layout.restart_check):
                self.writer.reconcile(ADMISSION_CHECK.status, key.name, None, queue_objects.marked_active, written)
        if not self.writer.check_mode:
            prerequisites.wait_for_checks(self.writer.cluster, layout, record, self.timeout)

    def _write_queue(self, name: str, plan: QueuePlan, wanted: Decision, reviewed: JSON | None) -> None:
        def unless_changed(live: JSON | None) -> JSON | None:
            # The review has asked already, but an edit or an admission can come between that and the write.
            if live:
                require_accounted_for(live, plan, self.consent)
            return wanted(live)

        self.writer.reconcile(CLUSTER_QUEUE, name, None, unless_changed, reviewed)

    def _wait_until_active(self, destinations: Destinations) -> None:
        if not self.writer.check_mode:
            cluster = self.writer.cluster
            wait_until("the queues to be Active", lambda: queue_obstacle(cluster, destinations), self.timeout)

    def _result(self, destinations: Destinations, queues: dict[str, JSON], excess: list[JSON]) -> JSON:
        stopped = {name: policy for name, live in queues.items() if (policy := stop_policy(live))}
        for name, policy in stopped.items():
            self.warn(
                f"ClusterQueue {name} is stopped (stopPolicy {policy}), and stays so. "
                "To start it again, use gatehouse.kueue.queue_hold with state: open."
            )
        for report in excess:
            self.warn(excess_warning(report))
        return budgets_result(self.partitions) | {
            "destinations": {key: value for key, value in asdict(destinations).items() if key != "published_at"},
            "stopped": [*stopped],
            "excess": excess,
        }


def _needs(layout: Layout, leftovers: Mapping[Key, JSON]) -> Iterator[Need]:
    yield from (*QUEUE_NEEDS, *record_needs("cluster"))
    yield from needs("create patch", *(key.resource for key in layout.foundations))
    yield from needs("delete", *(key.resource for key in leftovers))
    if layout.restart_check:
        yield Need("patch", ADMISSION_CHECK.status)


def _changes_beyond_quotas(layout: Layout, published: Destinations) -> Iterator[str]:
    yield from (f"{name} would go" for name in layout.retired_queues)
    for name, plan in layout.plans.items():
        if name not in published.role_of_queue:
            yield f"{name} is new"
            continue
        before = last_applied(layout.queues[name])
        yield from (f"{name} would gain the flavor {flavor}" for flavor in plan.budgets if flavor not in before)
        yield from (f"{name} would lose the flavor {flavor}" for flavor in before if flavor not in plan.budgets)


def _published(owner: str, destinations: Destinations, record: ClusterRecord) -> ClusterRecord:
    since = record.destinations.published_at if record.destinations else now()
    return replace(record, owner=owner, destinations=replace(destinations, published_at=since))
