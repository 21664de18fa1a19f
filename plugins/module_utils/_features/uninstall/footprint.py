"""Find out what Kueue has in a cluster, and whether it may go, without changing anything."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ..._base.errors import Refused
from ..._base.finding import Finding, in_one_message
from ..._base.names import is_ours
from ..._base.objects import JSON, helm_release_of, labels_of, name_of
from ..._base.resources import CLUSTER_QUEUE, CRD, LOCAL_QUEUE, WORKLOAD, Resource
from ..._hawk.job_names import RUNNER_CHART
from ..._helm.releases import Revision, contents, history, newest_revisions
from ..._inventory.controller.spec import MARK
from ..._kube import Cluster, concurrently
from ..._kueue.chart import RELEASE
from ..._kueue.local_queue import LocalQueue
from ..._kueue.objects import CONFIGURATION
from ..._live.controller.status import read_controller
from ..._live.kueue_api import kueue_objects, read_crd
from ..._live.work.findings import controller_finding, live_jobs, remaining_findings, source_findings
from ..._live.work.listing import take_census
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.applied_manifest import is_from_manifest
from ..._records.names import CANARY_LABEL
from ..._records.namespaces import NamespaceInfo
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import require_recorded_owner
from .rules import foreign_queue_findings, release_findings

# In a manifest only an apiVersion starts so, and a runner release has no other object of Kueue's.
_ANY_KUEUE_API = f"{LOCAL_QUEUE.group}/v1"


@dataclass
class Footprint:
    """What Kueue has in a cluster at one moment."""

    snapshot: Snapshot
    namespace: str
    revisions: list[Revision]
    is_external: bool
    """Whether the Kueue is someone else's. Then only our own objects go, and only our work is in the way."""

    @classmethod
    def take(cls, cluster: Cluster, assumed_namespace: str, *, assumed_external: bool) -> Self:
        snapshot = Snapshot(cluster)
        namespace = snapshot.record.controller_namespace or assumed_namespace
        is_external = snapshot.record.is_external if snapshot.record.controller else assumed_external
        return cls(snapshot, namespace, [] if is_external else history(cluster, RELEASE, namespace), is_external)

    @property
    def cluster(self) -> Cluster:
        return self.snapshot.cluster

    @property
    def record(self) -> ClusterRecord:
        return self.snapshot.record

    @property
    def deployments(self) -> Collection[DeploymentRecord]:
        return self.snapshot.deployments.values()

    @cached_property
    def configuration(self) -> dict[Resource, list[JSON]]:
        """The queues that are to go and all that they refer to, apart from what a killed canary left."""
        found = concurrently(lambda resource: [*kueue_objects(self.cluster, resource)], CONFIGURATION)
        return {
            resource: [obj for obj in objects if self.is_in_scope(resource, obj) and not self.is_canarys(obj)]
            for resource, objects in zip(CONFIGURATION, found, strict=True)
        }

    @property
    def work(self) -> list[Work]:
        def is_in_the_way(work: Work) -> bool:
            uses_ours = work.namespace.deployments or work.cluster_queue in self.snapshot.role_of_queue
            return not work.namespace.is_canary and bool(uses_ours or not self.is_external)

        return [*filter(is_in_the_way, take_census(self.snapshot))]

    def is_canarys(self, obj: JSON) -> bool:
        namespace = self.snapshot.namespace_info.get(obj["metadata"].get("namespace"), NamespaceInfo())
        return CANARY_LABEL in labels_of(obj) or namespace.is_canary

    def is_in_scope(self, resource: Resource, obj: JSON) -> bool:
        """Whether the uninstall is to remove it. With the CRDs of our own Kueue, everything goes."""
        if not self.is_external:
            return True
        if resource == LOCAL_QUEUE:
            return LocalQueue.from_json(obj).cluster_queue in self.snapshot.role_of_queue or is_from_manifest(obj)
        if resource == CLUSTER_QUEUE and name_of(obj) in self.snapshot.role_of_queue:
            return True
        return is_ours(obj)

    def require_ours(self, owner: str) -> None:
        if self.is_external:
            require_recorded_owner(self.record, owner)
        elif self.record.owner not in (None, owner):
            raise Refused(
                f"The cluster's record names {self.record.owner} as its owner, not {owner}. Nothing was changed. "
                f"Check kueue_context, or run this for the host of {self.record.owner}."
            )
        elif self.revisions:
            if not any(MARK in contents(self.cluster, revision).values for revision in reversed(self.revisions)):
                raise _not_ours(f"Helm release {self.namespace}/{RELEASE}")
        # After Helm has dropped its own record, ours still vouches for the CRDs that are on their way out.
        elif (crd := read_crd(self.cluster, WORKLOAD.plural)) and not (
            self.record.owner and helm_release_of(crd) == (self.namespace, RELEASE)
        ):
            raise _not_ours(CRD.describe(name_of(crd)))

    def require_no_obstacle(self, state_of_things: str) -> None:
        if obstacles := [*self._obstacles()]:
            headline = f"Kueue is still needed. {state_of_things}"
            details = [each.as_result() for each in obstacles]
            raise Refused(in_one_message(headline, obstacles), _headline=headline, obstacles=details)

    def _obstacles(self) -> Iterator[Finding]:
        yield from source_findings(self.deployments, [])
        work = self.work
        yield from remaining_findings(work)
        releases = {release for each in self.deployments for release in self._releases_with_a_queue(each.deployment)}
        yield from release_findings(releases - live_jobs(work))
        unreleased = [queue for queue in self.configuration[LOCAL_QUEUE] if helm_release_of(queue) not in releases]
        yield from foreign_queue_findings(
            self.configuration[CLUSTER_QUEUE], unreleased, self.record, self.deployments, self.snapshot.namespace_info
        )
        # Only the controller clears the finalizers. Without it, queues and CRDs would be terminating for good.
        is_kept = any(obj["metadata"].get("finalizers") for objects in self.configuration.values() for obj in objects)
        if is_kept and (fault := read_controller(self.cluster, self.namespace).fault):
            yield controller_finding(fault)

    def _releases_with_a_queue(self, deployment: str) -> list[tuple[str, str]]:
        """List the runner releases with a LocalQueue, by Helm's record, which outlives a deleted namespace."""
        releases = newest_revisions(self.cluster, deployment)

        def holds_one(name: str) -> bool:
            stored = contents(self.cluster, releases[name])
            return stored.chart_name == RUNNER_CHART and _ANY_KUEUE_API in stored.manifest

        return [
            (deployment, name) for name, holds in zip(releases, concurrently(holds_one, releases), strict=True) if holds
        ]


def _not_ours(what: str) -> Refused:
    return Refused(
        f"This collection did not install the Kueue in this cluster ({what}), so it does not remove it. "
        "Nothing was changed. Check kueue_context and kueue_controller_namespace."
    )
