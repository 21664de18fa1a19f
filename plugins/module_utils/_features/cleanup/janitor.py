"""Remove the releases of runners that ended long enough ago, and report the sandboxes that outlived theirs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from functools import partial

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
from ..._hawk.ending.delete import Removal
from ..._hawk.job_names import RUNNER_CHART, RUNNER_POD_LABEL, STOPPED_ANNOTATION
from ..._hawk.runners.release import runner_among
from ..._hawk.runners.removal import delete_services
from ..._hawk.runners.resume import objects_in
from ..._helm.releases import RevisionGone, contents, newest_revisions
from ..._kube import Cluster, Writer, concurrently, needs, require_permissions
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._kueue.workloads import Workload
from ..._live.kueue_api import kueue_objects
from .ends import has_note, note_end, noted_end
from .rules import ended_at, is_due, latest_end


class Runners:
    """One deployment's runner Jobs, found through Helm's own annotations.

    A wrong prefix or label domain would make every Job look as if it had vanished, so neither is used here.
    """

    def __init__(self, cluster: Cluster, deployment: str) -> None:
        self._cluster = cluster
        self._deployment = deployment
        self.releases = newest_revisions(cluster, deployment)
        self.namespaces: dict[str, list[str]] = defaultdict(list)
        self.namespace_objects: dict[str, list[JSON]] = defaultdict(list)
        self.stopped: set[str] = set()
        for namespace in cluster.list(NAMESPACE, metadata_only=True):
            released_in, release = helm_release_of(namespace)
            if released_in == deployment and release and not is_terminating(namespace):
                self.namespaces[release].append(name_of(namespace))
                self.namespace_objects[release].append(namespace)
                self.stopped |= {release} if STOPPED_ANNOTATION in annotations_of(namespace) else set()
        self._jobs = self._read_jobs(self.namespaces)

    def end_of(self, release: str, manifest: str) -> datetime:
        """When the runner of an idle release ended. Where that is not known, it is never too early a time."""
        if ends := [*filter(None, map(ended_at, self._jobs[release]))]:
            return max(ends)
        installed_at = self.releases[release].changed_at
        if not self.has_begun(release):
            return installed_at
        return noted_end(self.namespace_objects[release]) or latest_end(
            runner_among(objects_in(manifest), release), installed_at, datetime.now(UTC)
        )

    def has_begun(self, release: str) -> bool:
        """Whether the release has namespaces, and is no install that may have yet to create its Job."""
        revision = self.releases[release]
        is_past_install = self._jobs[release] or is_due(revision.changed_at, 0, is_pending=revision.is_pending)
        return bool(self.namespace_objects[release] and is_past_install)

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
    idle = [name for name in runners.releases if not runners.is_running(name)]
    charts: dict[str, str | None] = {}
    ended: dict[str, datetime] = {}
    for name, (chart, moment) in zip(idle, concurrently(partial(_chart_and_end, removal, runners), idle), strict=True):
        charts[name] = chart
        ended |= {name: moment} if moment else {}
    due = [
        name
        for name, moment in ended.items()
        if name not in runners.stopped and is_due(moment, grace_seconds, is_pending=runners.releases[name].is_pending)
    ]
    _note_ends(removal.writer, runners, ended, {*due})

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

    Services are read before their runners, so one that is new never passes for a dead runner's. A runner whose Job is
    gone may still be saving its work, and keeps its sandboxes until it has ended. Returns the job ids.
    """
    cluster = removal.writer.cluster
    job_of = {namespace: job_id for job_id in (*running, *ended) for namespace in runners.namespaces[job_id]}
    services = grouped(
        cluster.list_in(STATEFUL_SET, job_of, metadata_only=True), lambda each: job_of[namespace_of(each)]
    )
    pods = cluster.list_in(POD, [name for name in job_of if job_of[name] in services], {COMPONENT_LABEL: "runner"})
    alive = {name_of(pod): job_of[namespace_of(pod)] for pod in pods if not POD.ending(pod)}
    doomed: dict[str, list[JSON]] = {job_id: [] for job_id in services}
    for job_id, found in services.items():
        if job_id in running:
            doomed[job_id] = [each for each in found if labels_of(each).get(RUNNER_POD_LABEL) not in (None, *alive)]
        elif job_id not in alive.values() and runners.is_unchanged(job_id):
            doomed[job_id] = found
    delete_services(removal.writer, [each for found in doomed.values() for each in found])
    return sorted(job_id for job_id, found in doomed.items() if found)


def _chart_and_end(removal: Removal, runners: Runners, name: str) -> tuple[str | None, datetime | None]:
    """Read the chart of an idle release, and if that is a runner's, when it ended."""
    try:
        stored = contents(removal.writer.cluster, runners.releases[name])
    except RevisionGone:
        return None, None  # A resume or a deletion came first.
    except ClusterError as error:
        removal.failures[name] = str(error)
        return None, None
    return stored.chart_name, runners.end_of(name, stored.manifest) if stored.chart_name == RUNNER_CHART else None


def _note_ends(writer: Writer, runners: Runners, ended: dict[str, datetime], due: Collection[str]) -> None:
    """Note each end that is new. That of a job which is due lets the next run go on, should this one be killed."""
    unnoted = [
        name
        for name, moment in ended.items()
        if name not in runners.stopped
        and runners.has_begun(name)
        and not all(has_note(namespace, moment) for namespace in runners.namespace_objects[name])
    ]

    def note(name: str) -> None:
        for namespace in runners.namespace_objects[name] if runners.is_unchanged(name) else ():
            note_end(writer.unreported() if name in due else writer, namespace, ended[name])

    if unnoted:
        require_permissions(writer.cluster, "note when jobs ended", needs("patch", NAMESPACE))
    concurrently(note, unnoted)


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
