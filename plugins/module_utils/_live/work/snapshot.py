"""What a cluster holds that bears on its work."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ..._base import remedies
from ..._base.amounts import Amounts
from ..._base.errors import InvalidInput, Refused
from ..._base.objects import JSON, labels_of, name_of, uid_of
from ..._base.resources import (
    ADMISSION_CHECK,
    LIMIT_RANGE,
    MUTATING_WEBHOOKS,
    NAMESPACE,
    PRIORITY_CLASS,
    RUNTIME_CLASS,
    WORKLOAD,
    WORKLOAD_PRIORITY_CLASS,
)
from ..._kube import Cluster, TimedOut, wait_until
from ..._kube.api_errors import Forbidden
from ..._kueue.chart import DEPLOYMENT_NAME, MUTATING_WEBHOOKS_NAME
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.demand import Demand, Demands
from ..._kueue.flavors import Flavor
from ..._kueue.health import manager_container
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import DEFAULT_FRAMEWORKS, KINDS, JobKind
from ..._kueue.kueue_setup import KueueSetup
from ..._kueue.local_queue import LocalQueues
from ..._kueue.pods.charge import ChargeContext, KueueRules
from ..._kueue.pods.nodes import Supply
from ..._kueue.workloads import Owner, Workload
from ..._records.gated_mark import GATED_JOB_LABEL, GATED_KINDS
from ..._records.names import QueueNames
from ..._records.namespaces import NamespaceInfo
from ..._records.records import ClusterRecord, DeploymentRecord, InstalledController
from ..._records.store import read_deployment_records, read_timetable, require_cluster_record
from ..._records.timetable import Timetable
from ..controller.configuration import read_kueue_configuration, read_live_kueue
from ..controller.live_kueue import LiveKueue, gates_in_flags
from ..controller.status import Controller, read_controller
from ..kueue_api import served_kinds
from ..queues import NOTICE_SECONDS, read_again, read_flavors, read_local_queues, read_queues
from ..supply import read_supply
from .related import OwnerChain
from .warning_events import WarningEvents
from .work import Work

Answer = TypeVar("Answer")

QUEUES, NODES = "the cluster's queues and records", "the nodes"


class Snapshot:
    """One view of a cluster's queues, namespaces and records.

    Each thing is read when it is first asked for, and then kept. A read that fails raises.
    """

    def __init__(
        self,
        cluster: Cluster,
        namespaces: Collection[str] | None = None,
        *,
        node_autoscaler: bool = False,
        assumed: Iterable[DeploymentRecord] = (),
    ) -> None:
        """Start a view that has read nothing yet.

        `namespaces` are those that will be asked about, or None for all. `assumed` stand in for missing records.
        """
        self.cluster = cluster
        self.scope = namespaces
        self.owner_chain = OwnerChain(cluster, namespaces)
        self.warning_events = WarningEvents(cluster, namespaces, self.owner_chain)
        self._node_autoscaler = node_autoscaler
        self._assumed = assumed
        self._standing_still: dict[str, bool] = {}
        self._gated_jobs: dict[str, set[str]] = {}
        self._workloads: dict[tuple[str, str], JSON | None] = {}
        self.unseen: set[str] = set()

    def if_allowed(self, what: str, read: Callable[[], Answer]) -> Answer | None:
        """Read something that an answer can do without. If that is forbidden, `what` is noted in `unseen`."""
        if what not in self.unseen:
            try:
                return read()
            except Forbidden:
                self.unseen.add(what)
        return None

    @cached_property
    def record(self) -> ClusterRecord:
        return require_cluster_record(self.cluster)

    @property
    def names(self) -> QueueNames:
        return self.record.published_queues.names if self.record.published_queues else QueueNames()

    @property
    def role_of_queue(self) -> dict[str, str]:
        """The published queues. Any other is someone else's."""
        return self.record.published_queues.role_of_queue if self.record.published_queues else {}

    @cached_property
    def their_kueue(self) -> LiveKueue | None:
        """Someone else's Kueue, if there is one under its usual names."""
        if self.record.is_external or self.record.owner is None:
            with suppress(Refused, InvalidInput):
                return read_live_kueue(self.cluster)
        return None

    @cached_property
    def installed(self) -> InstalledController | None:
        """The recorded Kueue, or else the one that runs where nothing was ever rolled out."""
        if self.record.controller or not (live := self.their_kueue):
            return self.record.controller
        return InstalledController(live.namespace, live.version.text, 0, "", live.frameworks, external=True)

    @cached_property
    def deployments(self) -> dict[str, DeploymentRecord]:
        return {each.deployment: each for each in (*self._assumed, *read_deployment_records(self.cluster))}

    @cached_property
    def kinds(self) -> list[JobKind]:
        """The kinds of job that Kueue manages here."""
        return served_kinds(self.cluster, self.installed.integrations if self.installed else DEFAULT_FRAMEWORKS)

    @cached_property
    def controller(self) -> Controller:
        return read_controller(self.cluster, self.record.controller_namespace)

    @property
    def controller_fault(self) -> str | None:
        """Why the controller is down. One that nobody recorded is not down just because it has other names."""
        is_unknown = self.controller.deployment is None and self.record.controller is None
        if is_unknown and not self.cluster.get(MUTATING_WEBHOOKS, MUTATING_WEBHOOKS_NAME):
            return None
        return self.controller.fault

    @property
    def controller_log(self) -> str | None:
        """The command that prints the controller's log."""
        return remedies.logs(DEPLOYMENT_NAME, self.controller.namespace) if self.controller.deployment else None

    @cached_property
    def namespaces(self) -> dict[str, JSON]:
        if self.scope is None:
            return {name_of(each): each for each in self.cluster.list(NAMESPACE, metadata_only=True)}
        return self.cluster.get_many(NAMESPACE, self.scope)

    @cached_property
    def namespace_labels(self) -> dict[str, dict[str, str]]:
        return {name: labels_of(namespace) for name, namespace in self.namespaces.items()}

    @cached_property
    def namespace_info(self) -> dict[str, NamespaceInfo]:
        names = self.record.published_queues.names if self.record.published_queues else None
        return {
            name: NamespaceInfo.of(each, self.deployments.values(), names) for name, each in self.namespaces.items()
        }

    @cached_property
    def local_queues(self) -> LocalQueues:
        return read_local_queues(self.cluster, self.scope)

    @cached_property
    def flavors(self) -> dict[str, Flavor]:
        flavors = read_flavors(self.cluster)
        has_topology = any(flavor.topology_levels for flavor in flavors.values())
        nodes = self.if_allowed(NODES, lambda: self.supply.nodes) if has_topology else None
        return {name: replace(flavor, nodes=nodes) for name, flavor in flavors.items()}

    @cached_property
    def queues(self) -> dict[str, ClusterQueue]:
        return read_queues(self.cluster, flavors=self.flavors)

    @cached_property
    def timetable(self) -> Timetable:
        return read_timetable(self.cluster)

    @cached_property
    def checks(self) -> dict[str, JSON]:
        return {name_of(each): each for each in self.cluster.list(ADMISSION_CHECK)}

    @cached_property
    def rules(self) -> KueueRules:
        return KueueRules.of(self.installed.version, self.configuration) if self.installed else KueueRules()

    @cached_property
    def configuration(self) -> JSON:
        return read_kueue_configuration(self.cluster, self.installed) if self.installed else {}

    @cached_property
    def setup(self) -> KueueSetup:
        deployment = self.controller.deployment if self.installed else None
        flags = manager_container(deployment).get("args", []) if deployment else []
        return KueueSetup(self.rules.version, self.configuration, gates_in_flags(flags))

    @cached_property
    def demands(self) -> Demands:
        ranges = self.cluster.list_in(LIMIT_RANGE, self.scope)
        return Demands(ChargeContext.from_json(self.rules, self.cluster.list(RUNTIME_CLASS), ranges))

    @cached_property
    def workload_classes(self) -> set[str]:
        return set(map(name_of, self.cluster.list(WORKLOAD_PRIORITY_CLASS)))

    @cached_property
    def pod_classes(self) -> set[str]:
        return set(map(name_of, self.cluster.list(PRIORITY_CLASS)))

    @cached_property
    def supply(self) -> Supply:
        return read_supply(self.cluster, self._node_autoscaler or None)

    def manages(self, namespace: str) -> bool:
        """Whether Kueue looks at the work there. Someone else's can look beyond the enrolled namespaces."""
        labels = self.namespace_labels.get(namespace, {})
        if self.record.published_queues and labels.get(self.names.managed_label) == "true":
            return True
        return self.their_kueue.manages(labels) if self.their_kueue else self.record.published_queues is None

    def workload_named(self, namespace: str, name: str) -> JSON | None:
        if (namespace, name) not in self._workloads:
            self._workloads[namespace, name] = self.cluster.get(WORKLOAD, name, namespace)
        return self._workloads[namespace, name]

    def demand_of(self, job: GenericJob, workload: Workload | None) -> Demand:
        return self.demands.of(job.namespace, (workload or job).outline)

    def requests_of(self, work: Work) -> Amounts:
        """The quota that it holds, or else would be charged."""
        return (
            work.workload.requests
            if work.workload and work.holds_quota
            else self.demand_of(work.job, work.workload).requests
        )

    def is_gated_job(self, owner: Owner) -> bool:
        """Whether gated_job created this owner. The label is on the job and not on its Workload, so jobs are listed."""
        if KINDS.get(owner.kind) in GATED_KINDS and owner.kind not in self._gated_jobs:
            marked = self.cluster.list_in(KINDS[owner.kind], self.scope, {GATED_JOB_LABEL: True})
            self._gated_jobs[owner.kind] = {*map(uid_of, marked)}
        return owner.uid in self._gated_jobs.get(owner.kind, ())

    def stands_still(self, queue: ClusterQueue, workload: Workload) -> bool:
        """Whether a Workload that fits goes on waiting while its queue stands still. Each queue is watched once."""

        def standstill() -> str | None:
            live_queue = read_queues(self.cluster, [queue.name], self.flavors).get(queue.name)
            live = read_again(self.cluster, workload)
            is_unmoved = live_queue and live_queue.groups == queue.groups
            return "nothing moves" if is_unmoved and live and live.is_waiting else None

        if queue.name not in self._standing_still:
            try:
                wait_until("the queue to move", standstill, NOTICE_SECONDS)
            except TimedOut:
                self._standing_still[queue.name] = True
        return self._standing_still.setdefault(queue.name, False)
