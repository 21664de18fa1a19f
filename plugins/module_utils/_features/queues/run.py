"""Create the shared queues or change their quotas, and publish them for the other deployments."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, now
from ..._base.resources import ADMISSION_CHECK, CLUSTER_QUEUE
from ..._kube import Need, Writer, concurrently, needs, require_permissions, wait_until
from ..._kueue.cluster_queue import ClusterQueue, stop_policy
from ..._kueue.flavors import Flavor
from ..._site.names import RESTART_CONTROLLER, QueueNames
from ..._site.queues.applied_budget import last_applied
from ..._site.queues.declared import budgets_result, takes_gated_jobs
from ..._site.queues.layout import QUEUE_NEEDS, Key, Layout
from ..._site.queues.objects import marked_active
from ..._site.queues.reads import queue_obstacle
from ..._site.record_store import claim, read_cluster_record, record_needs, require_owner, update_cluster_record
from ..._site.records import ClusterRecord, PublishedQueues
from ..._site.work.snapshot import Snapshot
from . import prerequisites
from .review import (
    Confirmed,
    excess_warning,
    require_accounted_for,
    require_nobody_left_unopened,
    require_nobody_shut_out,
    require_unused,
    review_work,
)
from .rules import migrates_anew, only_grows


@dataclass(frozen=True)
class SharedQueues:
    """The owner's declared queues, and the two ways to apply them."""

    writer: Writer
    owner: str
    names: QueueNames
    declared: dict[str, ClusterQueue]
    confirmed: Confirmed
    timeout: int
    warn: Callable[[str], None]

    def ensure(self, *, after_controller: bool) -> JSON:
        """`after_controller` says that in a real run the controller would have been brought in line first."""
        cluster, check_mode = self.writer.cluster, self.writer.check_mode
        record = self._record()
        if cluster.serves(CLUSTER_QUEUE):
            if not (check_mode and after_controller):
                prerequisites.require_gates(cluster, self.declared, record)
        elif not check_mode:
            raise Refused(
                f"This cluster does not serve {CLUSTER_QUEUE.api_version}. "
                "Install Kueue first, with the role gatehouse.kueue.controller."
            )
        layout = Layout.read(cluster, self.names, self.declared, record.destinations)
        found = dict(
            zip(layout.foundations, concurrently(lambda key: cluster.get(*key), layout.foundations), strict=True)
        )
        prerequisites.require_manageable(layout, found, record.destinations, adopt=self.confirmed.adopt)
        prerequisites.require_check_controllers(cluster, layout)
        excess = self._review(layout, quotas_only=False)
        leftovers = layout.leftovers(cluster)
        require_permissions(cluster, "manage the queues", _needs(layout, leftovers))

        if not check_mode:
            claim(self.writer, self.owner, self.names)
        self._lay_foundations(layout, found, record)
        self._write_queues(layout, layout.queue_object)
        for key, live in leftovers.items():
            self.writer.reconcile(*key, None, None, live)
        update_cluster_record(self.writer, partial(_published, self.owner, layout.destinations))
        return self._result(layout.destinations, layout.live, excess)

    def change_quotas(self) -> JSON:
        """Touches the ClusterQueues' quotas and nothing else, whatever else has drifted."""
        cluster = self.writer.cluster
        destinations = self._record().queues
        layout = Layout.read(cluster, self.names, self.declared, destinations)
        if missing := [name for name in destinations.role_of_queue if name in layout.wanted.keys() - layout.live]:
            raise Refused(f"ClusterQueue {some_of(missing)} is gone. Run gatehouse.kueue.rollout to restore it.")
        if others := [*_changes_beyond_quotas(layout, destinations)]:
            raise Refused(
                f"kueue_queues changes more than quotas: {some_of(others)}. Apply that with gatehouse.kueue.rollout."
            )
        excess = self._review(layout, quotas_only=True)
        require_permissions(cluster, "change quotas", needs("patch", CLUSTER_QUEUE))
        self._write_queues(layout, layout.quotas_object)
        return self._result(destinations, layout.live, excess)

    def _record(self) -> ClusterRecord:
        record = read_cluster_record(self.writer.cluster)
        require_owner(record, self.owner, self.names)
        return record

    def _review(self, layout: Layout, *, quotas_only: bool) -> list[JSON]:
        """Refuse what would do harm. Returns what admitted work holds beyond the new budgets."""
        snapshot, reports = Snapshot(self.writer.cluster), []
        for name, raw in layout.live.items():
            require_accounted_for(layout, raw, self.confirmed)
            before = ClusterQueue.from_json(raw, snapshot.flavors)
            after = _as_written(layout, before, snapshot.flavors, quotas_only=quotas_only)
            if not self.confirmed.strand_work:
                if last_applied(raw) is None:
                    require_nobody_shut_out(snapshot, layout.wanted[name])
                require_nobody_left_unopened(before, after)
            if not only_grows(before, after):
                reports += review_work(snapshot, before, after, self.confirmed)
            if not quotas_only and migrates_anew(before, after):
                self.warn(
                    f"The flavors of {name} change, so running work can be evicted to migrate to a preferred one."
                )
        for warning in prerequisites.adopted_flavor_warnings(layout, snapshot.flavors) if layout.live else ():
            self.warn(warning)
        for queue in layout.retired.values():
            require_unused(snapshot, queue)
        return reports

    def _lay_foundations(self, layout: Layout, found: Mapping[Key, JSON | None], record: ClusterRecord) -> None:
        for key, wanted in layout.foundations.items():
            written = self.writer.reconcile(*key, None, wanted, found[key])
            if key.resource is ADMISSION_CHECK and layout.checks[key.name].controller == RESTART_CONTROLLER:
                self.writer.reconcile(ADMISSION_CHECK.status, key.name, None, marked_active, written)
        if not self.writer.check_mode:
            prerequisites.wait_for_checks(self.writer.cluster, layout, record, self.timeout)

    def _write_queues(self, layout: Layout, wanted: Callable[[str, JSON | None], JSON]) -> None:
        def unless_changed(name: str, live: JSON | None) -> JSON:
            # The review has asked already, but an edit or an admission can come between that and the write.
            if live:
                require_accounted_for(layout, live, self.confirmed)
            return wanted(name, live)

        for name in layout.wanted:
            self.writer.reconcile(CLUSTER_QUEUE, name, None, partial(unless_changed, name), layout.live.get(name))
        if not self.writer.check_mode:
            obstacle = partial(queue_obstacle, self.writer.cluster, layout.destinations)
            wait_until("the queues to be Active", obstacle, self.timeout)

    def _result(self, destinations: PublishedQueues, queues: dict[str, JSON], excess: list[JSON]) -> JSON:
        stopped = {name: policy for name, live in queues.items() if (policy := stop_policy(live))}
        for name, policy in stopped.items():
            self.warn(
                f"ClusterQueue {name} is stopped (stopPolicy {policy}), and stays so. "
                "To start it again, use gatehouse.kueue.queue_hold with state: open."
            )
        for report in excess:
            self.warn(excess_warning(report))
        return budgets_result(self.declared) | {
            "destinations": {key: value for key, value in asdict(destinations).items() if key != "published_at"},
            "stopped": [*stopped],
            "excess": excess,
        }


def _needs(layout: Layout, leftovers: Mapping[Key, JSON]) -> Iterator[Need]:
    yield from (*QUEUE_NEEDS, *record_needs("cluster"))
    yield from needs("create patch", *(key.resource for key in layout.foundations))
    yield from needs("delete", *(key.resource for key in leftovers))
    if any(map(takes_gated_jobs, layout.wanted.values())):
        yield Need("patch", ADMISSION_CHECK.status)


def _changes_beyond_quotas(layout: Layout, published: PublishedQueues) -> Iterator[str]:
    yield from (f"{name} would go" for name in layout.retired)
    for name, wanted in layout.wanted.items():
        if name not in published.role_of_queue:
            yield f"{name} is new"
            continue
        before = (last_applied(layout.live[name]) or ClusterQueue.from_json(layout.live[name])).budgets
        yield from (f"{name} would gain the flavor {flavor}" for flavor in wanted.budgets if flavor not in before)
        yield from (f"{name} would lose the flavor {flavor}" for flavor in before if flavor not in wanted.budgets)


def _published(owner: str, destinations: PublishedQueues, record: ClusterRecord) -> ClusterRecord:
    since = record.destinations.published_at if record.destinations else now()
    return replace(record, owner=owner, destinations=replace(destinations, published_at=since))


def _as_written(
    layout: Layout, live: ClusterQueue, flavors: Mapping[str, Flavor], *, quotas_only: bool
) -> ClusterQueue:
    """The queue as it will be once it is written. The flavors that are not written stay as they are."""

    def as_it_will_be(flavor: Flavor) -> Flavor:
        stays = quotas_only or layout.is_adopted(live.name, flavor.name)
        return flavors.get(flavor.name, Flavor(flavor.name)) if stays else flavor

    wanted = layout.wanted[live.name].with_flavors(as_it_will_be)
    return replace(live, groups=wanted.groups) if quotas_only else wanted
