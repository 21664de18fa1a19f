"""Stream all the unfinished work that Kueue manages, each piece with the reason that it waits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property

from ..._base.amounts import Amounts
from ..._base.finding import Finding
from ..._base.objects import JSON, is_terminating, namespace_of, uid_of
from ..._base.resources import WORKLOAD
from ..._kube import concurrently
from ..._kube.read_ahead import read_ahead
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import DEPLOYMENT, JOB, KINDS, POD, STATEFUL_SET, JobKind
from ..._kueue.labels import QUEUE_LABEL
from ..._kueue.workloads import Owner, Workload, once_each, owners_of
from ..kueue_api import served_kinds
from ..names import JobLabels
from ..namespaces import Place
from ..record_store import read_deployment_records
from ..records import DeploymentRecord
from .diagnosis import Diagnosis
from .lineage import by_maker
from .search import find_pods, find_workloads
from .snapshot import ClusterFacts
from .work import Entry

_WITHOUT_A_NODE = "spec.nodeName="


class Backlog:
    def __init__(self, facts: ClusterFacts) -> None:
        self._facts = facts
        self._cluster = facts.cluster
        self._diagnosis = Diagnosis(facts)

    @cached_property
    def deployments(self) -> list[DeploymentRecord]:
        return read_deployment_records(self._cluster)

    @cached_property
    def places(self) -> dict[str, Place]:
        names = self._facts.destinations.names
        return {name: Place.of(each, self.deployments, names) for name, each in self._facts.namespaces.items()}

    def stream(self, inspect: Callable[[Workload], None] = lambda _: None) -> Iterator[Entry]:
        """`inspect` sees the Workload of every piece of work, the finished ones too."""
        has_workload: set[str] = set()
        admitted = []
        for workload in once_each(read_ahead(self._cluster.list(WORKLOAD))):
            inspect(workload)
            has_workload.update(owner.uid for owner in workload.owners)
            # A namespace that is newer than the list of them would pass for not enrolled.
            if workload.is_finished or workload.is_idle or workload.namespace not in self.places:
                continue
            if workload.is_admitted:
                admitted.append(self._entry(workload, "admitted", workload.since("Admitted"), workload.requests))
            else:
                yield self._entry(workload, "queued", None, self._charge(workload), self._diagnosis.queued(workload))
        yield from self._with_pod_verdicts(admitted)
        yield from self._without_workload(has_workload)

    def _charge(self, workload: Workload) -> Amounts:
        if workload.reservation:
            return workload.requests
        return self._facts.demands.of(workload.namespace, workload.outline).requests

    def _entry(
        self, workload: Workload, state: str, since: str | None, requests: Amounts, finding: Finding | None = None
    ) -> Entry:
        namespace = workload.namespace
        return Entry(
            namespace=namespace,
            owner=workload.owner,
            workload=workload,
            cluster_queue=workload.reserved_in
            or self._diagnosis.routing.cluster_queue_of(namespace, workload.local_queue),
            state=state,
            since=since or workload.created,
            requests=requests,
            finding=finding,
            place=self.places[namespace],
            submitter=self._submitters.get(namespace),
        )

    @cached_property
    def _submitters(self) -> dict[str, str]:
        keys = {JobLabels(record.label_domain).created_by for record in self.deployments}
        return {name: labels[key] for name, labels in self._facts.namespace_labels.items() for key in keys & {*labels}}

    def _with_pod_verdicts(self, admitted: Collection[Entry]) -> Iterator[Entry]:
        def unplaced_in(namespace: str) -> list[JSON]:
            pods = self._cluster.list(POD, namespace, fields=_WITHOUT_A_NODE)
            return [pod for pod in pods if not (POD.is_suspended(pod) or is_terminating(pod))]

        unplaced = concurrently(unplaced_in, {entry.namespace for entry in admitted})
        owners = {entry.owner.uid for entry in admitted}
        pods_of = by_maker((pod for pods in unplaced for pod in pods), owners, self._facts.lineage)
        for entry in admitted:
            yield replace(entry, finding=self._diagnosis.admitted(pods_of.get(entry.owner.uid, ())))

    def _without_workload(self, has_workload: set[str]) -> Iterator[Entry]:
        """Such as a Job that names a missing class. It is in no queue's counts."""
        # A Pod gets its Workload at once, and those of a Deployment each get their own.
        kinds = {JOB, STATEFUL_SET, *served_kinds(self._cluster, self._facts.frameworks)} - {POD, DEPLOYMENT}
        candidates = [raw for kind in sorted(kinds, key=str) for raw in self._starting(kind, has_workload)]
        newer = find_workloads(self._cluster, candidates)
        pods = find_pods(self._cluster, [raw for raw in candidates if raw["kind"] == STATEFUL_SET.kind])
        for work in (GenericJob.of(KINDS[raw["kind"]], raw) for raw in candidates):
            if work.uid not in newer and work.waits_for_kueue(pods.get(work.uid, [])):
                yield Entry(
                    namespace=work.namespace,
                    owner=Owner(work.kind, work.name, work.uid),
                    workload=None,
                    cluster_queue=self._diagnosis.routing.cluster_queue_of(work.namespace, work.local_queue or ""),
                    state="pending",
                    since=work.created,
                    requests=self._facts.demands.of(work.namespace, work.outline).requests,
                    finding=self._diagnosis.without_workload(work),
                    place=self.places[work.namespace],
                    submitter=self._submitters.get(work.namespace),
                )

    def _starting(self, resource: JobKind, has_workload: set[str]) -> Iterator[JSON]:
        """Nearly all have a Workload, so only the others are read in full."""
        queued = {QUEUE_LABEL: True}
        others = {
            uid_of(each): namespace_of(each)
            for each in self._cluster.list(resource, labels=queued, metadata_only=True)
            if uid_of(each) not in has_workload
            and has_workload.isdisjoint(owner.uid for owner in self._facts.lineage.ancestors(owners_of(each)))
        }
        for raw in self._cluster.list_in(resource, self.places.keys() & others.values(), queued):
            is_over = resource.ending(raw) or is_terminating(raw)
            if uid_of(raw) in others and not (is_over or GenericJob.of(resource, raw).has_all_pods_ready):
                yield raw | {"kind": resource.kind}
