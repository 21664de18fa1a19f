"""Remove the releases of runners that ended long enough ago, and report the sandboxes that outlived theirs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime

from ..._base.amounts import as_strings, total
from ..._base.errors import ClusterError
from ..._base.names import COMPONENT_LABEL
from ..._base.objects import (
    JSON,
    annotations_of,
    grouped,
    helm_release_of,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
)
from ..._base.remedies import delete_job_command
from ..._base.resources import NAMESPACE, WORKLOAD
from ..._hawk.job_names import RUNNER_CHART, RUNNER_POD_LABEL, STOPPED_ANNOTATION
from ..._hawk.runners.removal import delete_services
from ..._helm.releases import Revision, RevisionGone, contents, newest_revisions
from ..._kube import Cluster, concurrently
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.workloads import Workload
from ..._live.kueue_api import kueue_objects
from .rules import idle_since, is_due
from .run import Removal


class Runners:
    """One deployment's runner Jobs, found through Helm's own annotations.

    A wrong prefix or label domain would make every Job look as if it had vanished, so neither is used here.
    """

    def __init__(self, cluster: Cluster, deployment: str) -> None:
        self._cluster = cluster
        self._deployment = deployment
        self.releases = newest_revisions(cluster, deployment)
        self.namespaces: dict[str, list[str]] = defaultdict(list)
        self.stopped: set[str] = set()
        for namespace in cluster.list(NAMESPACE, metadata_only=True):
            released_in, release = helm_release_of(namespace)
            if released_in == deployment and release and not is_terminating(namespace):
                self.namespaces[release].append(name_of(namespace))
                self.stopped |= {release} if STOPPED_ANNOTATION in annotations_of(namespace) else set()
        self._jobs = self._read_jobs(self.namespaces)

    def ended_at(self, release: str) -> datetime | None:
        return idle_since(self._jobs[release], self.releases[release].changed_at)

    def is_running(self, release: str) -> bool:
        return not all(map(JOB.ending, self._jobs[release]))

    def is_unchanged(self, release: str) -> bool:
        """Whether the job is still the one that was read, and no resume has replaced it."""
        current = newest_revisions(self._cluster, self._deployment, release)
        jobs = self._read_jobs([release])[release]
        return current.get(release) == self.releases[release] and all(map(JOB.ending, jobs))

    def _read_jobs(self, releases: Collection[str]) -> dict[str, list[JSON]]:
        release_of = {name: release for release in releases for name in self.namespaces.get(release, ())}
        jobs: dict[str, list[JSON]] = defaultdict(list)
        for job in self._cluster.list_in(JOB, release_of):
            # A runner is named after its release. Any other Job there is something that it started.
            if name_of(job) == release_of[namespace_of(job)]:
                jobs[name_of(job)].append({"status": job.get("status")})
        return jobs


def tidy(removal: Removal, grace_seconds: int, *, frees_sandboxes: bool = False) -> JSON:
    cluster = removal.writer.cluster
    runners = Runners(cluster, removal.site.deployment)
    ended = {name: moment for name in runners.releases if (moment := runners.ended_at(name))}
    charts = dict(
        zip(ended, concurrently(lambda name: _chart(removal, name, runners.releases[name]), ended), strict=True)
    )
    ended = {name: moment for name, moment in ended.items() if charts[name] == RUNNER_CHART}
    due = [
        name
        for name, moment in ended.items()
        if name not in runners.stopped and is_due(moment, grace_seconds, is_pending=runners.releases[name].is_pending)
    ]

    without_release = [name for name in runners.namespaces.keys() - runners.releases if not runners.is_running(name)]
    orphans = [*_orphaned_sandboxes(cluster, {name: runners.namespaces[name] for name in [*ended, *without_release]})]
    running = {name: runners.namespaces[name] for name in runners.releases.keys() - charts.keys()}
    freed = (
        _free_sandboxes(removal, runners, running, [name for name in ended if name not in due])
        if frees_sandboxes
        else []
    )
    removal.remove(due, runners.is_unchanged)
    return removal.conclude(
        {
            "running": len(runners.releases) - len(charts),
            "in_grace": [name for name in ended if name not in (*due, *runners.stopped)],
            "stopped": sorted(runners.stopped & ended.keys()),
            "freed": freed,
            "unrelated": [name for name, chart in charts.items() if chart not in (RUNNER_CHART, None)],
            "orphaned_sandboxes": [
                orphan
                | {
                    "removed": orphan["job_id"] in (*removal.removed, *freed),
                    "command": delete_job_command(removal.site.deployment, [orphan["job_id"]]),
                }
                for orphan in orphans
            ],
        }
    )


def _free_sandboxes(removal: Removal, runners: Runners, running: dict[str, list[str]], ended: list[str]) -> list[str]:
    """Delete the services that no runner will remove: all of an ended job, and those of a retried job's dead Pod.

    Services are read before their runners, so one that is new never passes for a dead runner's. Returns the job ids.
    """
    cluster = removal.writer.cluster
    job_of = {namespace: job_id for job_id in (*running, *ended) for namespace in runners.namespaces[job_id]}
    services = grouped(
        cluster.list_in(STATEFUL_SET, job_of, metadata_only=True), lambda each: job_of[namespace_of(each)]
    )
    pods = cluster.list_in(POD, [name for name in job_of if job_of[name] in services], {COMPONENT_LABEL: "runner"})
    alive = {name_of(pod) for pod in pods if not POD.ending(pod)}
    doomed: dict[str, list[JSON]] = {job_id: [] for job_id in services}
    for job_id, found in services.items():
        if job_id in running:
            doomed[job_id] = [each for each in found if labels_of(each).get(RUNNER_POD_LABEL) not in (None, *alive)]
        elif runners.is_unchanged(job_id):
            doomed[job_id] = found
    delete_services(removal.writer, [each for found in doomed.values() for each in found])
    return sorted(job_id for job_id, found in doomed.items() if found)


def _chart(removal: Removal, name: str, revision: Revision) -> str | None:
    try:
        return contents(removal.writer.cluster, revision).chart_name
    except RevisionGone:
        return None  # A resume or a deletion came first.
    except ClusterError as error:
        removal.failures[name] = str(error)
        return None


def _orphaned_sandboxes(cluster: Cluster, namespaces: dict[str, list[str]]) -> Iterator[JSON]:
    job_of = {namespace: job_id for job_id, names in namespaces.items() for namespace in names}
    services: dict[str, list[str]] = defaultdict(list)
    for service in cluster.list_in(STATEFUL_SET, job_of):
        services[namespace_of(service)].append(name_of(service))
    holders: dict[str, list[Workload]] = defaultdict(list)
    for workload in map(Workload.of, kueue_objects(cluster, WORKLOAD) if services else ()):
        if workload.reserved_in and not (workload.is_finished or workload.is_variant):
            holders[workload.namespace].append(workload)
    for namespace, names in sorted(services.items()):
        quota = as_strings(total(workload.requests for workload in holders[namespace]))
        yield {"job_id": job_of[namespace], "namespace": namespace, "services": names, "quota": quota}
