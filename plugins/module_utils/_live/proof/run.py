"""Probe a deployment's standing namespaces. Nothing is stored."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from ..._base.errors import Refused
from ..._base.objects import JSON, labels_of
from ..._base.resources import LOCAL_QUEUE, MUTATING_WEBHOOKS, Resource
from ..._kube import ApiError, Cluster, Forbidden, Read, concurrently
from ..._kueue.chart import WEBHOOK_CONFIGURATIONS
from ..._kueue.kinds import JOB
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._kueue.local_queue import LocalQueue
from ..._kueue.pods.placement import selector_matches
from ..._records.closure import UNQUEUED_POLICY_NAME
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import read_cluster_record
from ..._records.switch.conditions import has_conditions, listed_answer
from ..._records.switch.reads import authorizer_grants, governed_namespaces, switch_reads
from ..._records.switch.rules import VERB_EXISTING_WORK, VERB_NEW_WORK
from ..controller.configuration import find_configuration
from ..controller.status import read_controller
from .rules import Observation, Proof, Remedy, choose_namespaces, dry_run_fault, is_selected, job_hooks, probe_job

_KUEUES_HOOK = re.compile(r'webhook "[mv]job\.kb\.io"')
_REFUSED = (400, 403, 404, 409, 422)


def read_proof(
    cluster: Cluster, deployment: str, record: DeploymentRecord | None, named: Collection[str] = ()
) -> Proof:
    """Ask once whether new work does what the record says. `named` is as for `governed_namespaces`."""
    should_queue = record is None or record.admission_enabled
    with cluster.prefetched(*proof_reads(cluster, deployment, should_queue=should_queue)):
        return _probed(cluster, deployment, record, named, should_queue=should_queue)


def proof_reads(cluster: Cluster, deployment: str, *, should_queue: bool) -> list[Read]:
    """What to prefetch for `read_proof`."""

    def installation() -> None:
        namespace = read_cluster_record(cluster).controller_namespace
        if namespace and not should_queue:
            find_configuration(cluster, namespace)

    return [installation, *switch_reads(cluster, deployment)]


def _probed(
    cluster: Cluster, deployment: str, record: DeploymentRecord | None, named: Collection[str], *, should_queue: bool
) -> Proof:
    namespaces = governed_namespaces(cluster, deployment, named)
    if not namespaces:
        return Proof(should_queue)
    installation = ClusterRecord()
    # A damaged record of the cluster must not fail a rollback's proof.
    with suppress(Refused):
        installation = read_cluster_record(cluster)
    local_queue = record.local_queue if record and should_queue else DEFAULT_LOCAL_QUEUE
    probe = _Probe(cluster, namespaces, _read_webhooks(cluster), installation, local_queue, should_queue=should_queue)
    chosen = choose_namespaces(namespaces, (probe.webhooks or {}).values())
    return Proof(should_queue, len(namespaces), concurrently(probe.observe, chosen))


def _read_webhooks(cluster: Cluster) -> dict[Resource, JSON] | None:
    """Kueue's webhook configurations, or None if the credentials may not read them."""
    with suppress(Forbidden):
        found = concurrently(lambda each: (each[0], cluster.get(*each)), WEBHOOK_CONFIGURATIONS)
        return {kind: live for kind, live in found if live}
    return None


class _Unreadable(Exception):
    """The credentials may not read the webhooks, or may not ask the authorizer."""


@dataclass(frozen=True)
class _Probe:
    """Asks both witnesses about one namespace at a time."""

    cluster: Cluster
    namespaces: Mapping[str, JSON]
    webhooks: Mapping[Resource, JSON] | None
    installation: ClusterRecord
    local_queue: str
    should_queue: bool

    def observe(self, name: str) -> Observation:
        try:
            route = self._route_to_queue(name) if self.should_queue else self._route_past_kueue(name)
        except (_Unreadable, Forbidden):
            route = None
        if route and route.fault:
            return route
        tried = self._dry_run(name)
        if not tried.no_dry_run:
            return tried
        if route is None:
            fault = "these credentials can neither try a Job nor read what the switch does"
            return tried._replace(fault=fault, remedy=Remedy.LIST_IN_WEBHOOKS, is_unknown=True)
        return self._with_kueue_checked(tried) if self.should_queue else tried

    def _route_past_kueue(self, name: str) -> Observation:
        # The controller does this by itself, after the webhooks, so no dry run shows it.
        config = self._kueue_configuration
        selector = config.get("managedJobsNamespaceSelector") or {}
        if config.get("manageJobsWithoutQueueName") and selector_matches(selector, labels_of(self.namespaces[name])):
            return Observation(name, "Kueue's controller suspends every Job, because of manageJobsWithoutQueueName")
        selecting = [
            each
            for each in self._configurations.values()
            if is_selected(self.namespaces[name], each.get("webhooks", []))
        ]
        if all(self._lets_past(selecting, name, [VERB_NEW_WORK])[VERB_NEW_WORK]):
            return Observation(name)
        return Observation(name, "new work still goes to Kueue's webhooks", Remedy.LIST_IN_WEBHOOKS)

    def _route_to_queue(self, name: str) -> Observation:
        mutating = self._configurations.get(MUTATING_WEBHOOKS, {})
        if not is_selected(self.namespaces[name], job_hooks(mutating)):
            return Observation(name, "Kueue's webhook for Jobs does not select the namespace")
        verbs = [VERB_NEW_WORK] if self.local_queue == DEFAULT_LOCAL_QUEUE else []
        # Version 0.1.0 had no conditions while admission was on.
        verbs += [VERB_EXISTING_WORK] if has_conditions(mutating) else []
        lets_past = self._lets_past([mutating], name, verbs)
        if any(lets_past.get(VERB_NEW_WORK, ())):
            return Observation(name, "the switch lets new work past Kueue", Remedy.LIST_IN_WEBHOOKS)
        if not all(lets_past.get(VERB_EXISTING_WORK, ())):
            return Observation(name, "the switch does not let older work past Kueue", Remedy.LIST_IN_WEBHOOKS)
        return Observation(name)

    def _lets_past(self, configurations: Collection[JSON], name: str, verbs: list[str]) -> dict[str, set[bool]]:
        """The answers of these configurations for each verb. The authorizer is asked only what they leave to it."""
        listed = {verb: {listed_answer(each, name, verb) for each in configurations} for verb in verbs}
        granted = authorizer_grants(self.cluster, [verb for verb in verbs if None in listed[verb]], name)
        return {verb: {verb in granted if answer is None else answer for answer in listed[verb]} for verb in verbs}

    def _dry_run(self, name: str) -> Observation:
        if self.should_queue and JOB.framework not in self.installation.frameworks:
            return Observation(name, no_dry_run=f"Kueue lacks the integration {JOB.framework}.")
        remedy = Remedy.OTHER if self.should_queue else Remedy.LIST_IN_WEBHOOKS
        try:
            job = self.cluster.create(JOB, probe_job(name, self.local_queue), dry_run=True, attempts=1)
        except ApiError as error:
            if error.status not in _REFUSED and "webhook" not in str(error):
                raise
            if UNQUEUED_POLICY_NAME in str(error):
                return Observation(name, f"a new Job gets no queue, so {UNQUEUED_POLICY_NAME} refuses it", remedy)
            is_denial = error.status in _REFUSED
            if not _KUEUES_HOOK.search(str(error)) or (is_denial and self.should_queue):
                return Observation(name, no_dry_run=str(error))
            remedy = Remedy.RESTORE_CONTROLLER if self.should_queue else remedy
            return Observation(name, "creating a Job fails on Kueue's webhook", remedy)
        return Observation(name, dry_run_fault(job, should_queue=self.should_queue), remedy)

    def _with_kueue_checked(self, untried: Observation) -> Observation:
        """Check what a dry run would have shown of Kueue's own part."""
        queue = self.cluster.get(LOCAL_QUEUE, self.local_queue, untried.namespace)
        if queue is None:
            return untried._replace(fault=f"the LocalQueue {self.local_queue} is missing")
        if self._controller_fault:
            return untried._replace(fault="new work is refused while Kueue is down", remedy=Remedy.RESTORE_CONTROLLER)
        if not LocalQueue.from_json(queue).has_status:
            return untried._replace(fault=f"Kueue has not seen the LocalQueue {self.local_queue} yet")
        return untried

    @cached_property
    def _kueue_configuration(self) -> JSON:
        """Kueue's configuration, which is empty if it is missing or the credentials may not read it."""
        if namespace := self.installation.controller_namespace:
            with suppress(Forbidden):
                return find_configuration(self.cluster, namespace) or {}
        return {}

    @cached_property
    def _controller_fault(self) -> str | None:
        return read_controller(self.cluster, self.installation.controller_namespace).fault

    @property
    def _configurations(self) -> Mapping[Resource, JSON]:
        if self.webhooks is None:
            raise _Unreadable
        return self.webhooks
