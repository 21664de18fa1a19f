"""Create the shared queues or change their quotas, and publish them for the other deployments."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from ..._errors import Refused, some_of
from ..._json import JSON
from ..._kube.cluster import Cluster
from ..._kube.permissions import needs, require_permissions
from ..._kube.reconcile import Decision, Writer
from ..._kube.resources import CLUSTER_QUEUE, RESOURCE_FLAVOR, WORKLOAD_PRIORITY_CLASS, Resource
from ..._kube.waiting import wait_until
from ..._model.amounts import as_strings
from ..._model.names import ROLE_OF_PARTITION, QueueNames
from ..._model.objects import is_terminating
from ..._model.queues import queue_objects
from ..._model.queues.budgets import Budget
from ..._model.queues.quota_changes import AppliedBudget
from ..._model.records import ClusterRecord, Destinations, now
from ..ownership import claim, require_owner
from ..records import read_cluster_record, record_needs, require_destinations, update_cluster_record
from .quota_review import Consent, excess_warning, require_nobody_shut_out, require_unedited, review_lowering

QUEUE_NEEDS = needs("create patch", RESOURCE_FLAVOR, CLUSTER_QUEUE, WORKLOAD_PRIORITY_CLASS)


@dataclass(frozen=True)
class Queues:
    writer: Writer
    owner: str
    names: QueueNames
    budgets: dict[str, Budget]
    consent: Consent
    timeout: int
    warn: Callable[[str], None]

    def ensure(self) -> JSON:
        cluster = self.writer.cluster
        record = self._record()
        if not self.writer.check_mode and not cluster.serves(CLUSTER_QUEUE):
            raise Refused(
                f"This cluster does not serve {CLUSTER_QUEUE.api_version}. "
                "Install Kueue first, with the role gatehouse.kueue.controller."
            )
        queues = self._live_queues()
        flavors = [queue_objects.flavor_for(queues.get(name), self.names) for name in self._partitions]
        flavor = self.names.flavor if self.names.flavor in flavors else flavors[0]
        destinations = replace(queue_objects.destinations_for(self.names), flavor=flavor)
        wanted = wanted_objects(destinations, self.budgets)
        found = {
            (kind, name): queues.get(name) if kind == CLUSTER_QUEUE else cluster.get(kind, name)
            for kind, name in wanted
        }
        self._require_manageable(found, published=record.destinations is not None)
        excess = self._review(queues)
        require_permissions(cluster, "manage the queues", [*QUEUE_NEEDS, *record_needs("cluster")])

        if not self.writer.check_mode:
            claim(self.writer, self.owner, self.names)
        for (kind, name), decision in wanted.items():
            guarded = partial(self._unless_edited, name, decision) if callable(decision) else decision
            self.writer.reconcile(kind, name, None, guarded, found[kind, name])
        self._wait_until_active(destinations)
        update_cluster_record(self.writer, partial(_published, self.owner, destinations))
        return self._result(destinations, queues, excess)

    def change_quotas(self) -> JSON:
        """Touches the ClusterQueues' quotas and nothing else, whatever else has drifted."""
        destinations = require_destinations(self._record())
        queues = self._live_queues()
        if missing := [name for name in self._partitions if name not in queues]:
            raise Refused(f"ClusterQueue {some_of(missing)} is gone. Run gatehouse.kueue.rollout to restore it.")
        excess = self._review(queues)
        require_permissions(self.writer.cluster, "change quotas", needs("patch", CLUSTER_QUEUE))
        for name, live in queues.items():
            quotas = partial(_quotas, self.budgets[self._partitions[name]], self.names)
            self.writer.reconcile(CLUSTER_QUEUE, name, None, partial(self._unless_edited, name, quotas), live)
        self._wait_until_active(destinations)
        return self._result(destinations, queues, excess)

    @property
    def _partitions(self) -> dict[str, str]:
        """By the name of their ClusterQueue."""
        return {self.names.cluster_queue(partition): partition for partition in self.budgets}

    def _record(self) -> ClusterRecord:
        record = read_cluster_record(self.writer.cluster)
        require_owner(record, self.owner, self.names)
        return record

    def _live_queues(self) -> dict[str, JSON]:
        return self.writer.cluster.get_many(CLUSTER_QUEUE, self._partitions)

    def _selected_labels(self, name: str) -> dict[str, str]:
        return self.names.enrollment_labels(ROLE_OF_PARTITION[self._partitions[name]])

    def _unless_edited(self, name: str, wanted: Decision, live: JSON | None) -> JSON | None:
        """The review has asked already, but an edit can come between that and the write."""
        if live:
            require_unedited(live, self.budgets[self._partitions[name]], self.consent)
        return wanted(live)

    def _require_manageable(self, found: dict[tuple[Resource, str], JSON | None], *, published: bool) -> None:
        present = {resource.describe(name): live for (resource, name), live in found.items() if live}
        foreign = [subject for subject, live in present.items() if not queue_objects.is_ours(live)]
        # Once published they are ours, and a lost label is drift like any other.
        if foreign and not (published or self.consent.adopt):
            raise Refused(
                f"This collection did not create {some_of(foreign)}. Take them over with kueue_adopt_queues: true, "
                "or choose another kueue_name_prefix."
            )
        if leaving := [subject for subject, live in present.items() if is_terminating(live)]:
            raise Refused(
                f"Someone deleted {some_of(leaving)}, which stays until no work uses it. Run again when it has gone."
            )

    def _review(self, queues: dict[str, JSON]) -> list[JSON]:
        cluster, reports = self.writer.cluster, []
        for name, live in queues.items():
            budget = self.budgets[self._partitions[name]]
            require_unedited(live, budget, self.consent)
            if AppliedBudget.on(live) is None:
                require_nobody_shut_out(cluster, live, self._selected_labels(name), self.consent)
            reports.append(review_lowering(cluster, live, budget, self.consent))
        return [report for report in reports if report]

    def _wait_until_active(self, destinations: Destinations) -> None:
        if not self.writer.check_mode:
            cluster = self.writer.cluster
            wait_until("the queues to be Active", lambda: queue_obstacle(cluster, destinations), self.timeout)

    def _result(self, destinations: Destinations, queues: dict[str, JSON], excess: list[JSON]) -> JSON:
        stopped = {name: policy for name, live in queues.items() if (policy := queue_objects.stop_policy(live))}
        for name, policy in stopped.items():
            self.warn(
                f"ClusterQueue {name} is stopped (stopPolicy {policy}), and stays so. "
                "To start it again, use gatehouse.kueue.queue_hold with state: open."
            )
        for report in excess:
            self.warn(excess_warning(report))
        return {
            "queues": {partition: as_strings(budget) for partition, budget in self.budgets.items()},
            "destinations": {key: value for key, value in asdict(destinations).items() if key != "published_at"},
            "stopped": [*stopped],
            "excess": excess,
        }


def wanted_objects(
    destinations: Destinations, budgets: dict[str, Budget]
) -> dict[tuple[Resource, str], JSON | Decision]:
    names = destinations.names

    def queue(partition: str, live: JSON | None) -> JSON:
        labels = names.enrollment_labels(ROLE_OF_PARTITION[partition])
        return queue_objects.cluster_queue(_quotas(budgets[partition], names, live), labels, live)

    # The flavor of an adopted queue stays as its makers left it.
    flavors = [names.flavor] if destinations.flavor == names.flavor else []
    classes = destinations.priority_classes
    return {
        **{(RESOURCE_FLAVOR, name): queue_objects.flavor() for name in flavors},
        **{(WORKLOAD_PRIORITY_CLASS, name): queue_objects.priority_class(each) for each, name in classes.items()},
        **{(CLUSTER_QUEUE, name): partial(queue, each) for each, name in destinations.cluster_queues.items()},
    }


def _quotas(budget: Budget, names: QueueNames, live: JSON | None) -> JSON:
    return queue_objects.quotas(budget, queue_objects.flavor_for(live, names), live)


def queue_obstacle(cluster: Cluster, destinations: Destinations) -> str | None:
    for name in destinations.cluster_queues.values():
        if obstacle := queue_objects.activity_obstacle(name, cluster.get(CLUSTER_QUEUE, name)):
            return obstacle
    return None


def _published(owner: str, destinations: Destinations, record: ClusterRecord) -> ClusterRecord:
    since = record.destinations.published_at if record.destinations else now()
    return replace(record, owner=owner, destinations=replace(destinations, published_at=since))
