"""Find what a job has in the cluster, and remove it."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.errors import some_of
from ..._base.objects import JSON, labels_of, name_of, namespace_of
from ..._base.resources import LOCAL_QUEUE, NAMESPACE, SECRET, WORKLOAD, Resource
from ..._changes.namespace_removal import wait_until_gone
from ..._helm.releases import read_release
from ..._kube import Change, Cluster, NotServed, Writer, concurrently, wait_until
from ..._kueue.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET
from ..._kueue.labels import QUEUE_LABEL
from ..._kueue.workloads import Workload
from ..job_names import Site
from ..release_changes import note_removed
from .job_objects import JobObjects

REMOVAL_SECONDS = 180


def read_job_objects(cluster: Cluster, site: Site, job_id: str) -> JobObjects:
    runner, sandbox = site.runner_namespace(job_id), site.sandbox_namespace(job_id)
    namespaces = {name_of(each): each for each in cluster.list(NAMESPACE, labels={site.labels.job_id: job_id})}
    namespaces |= cluster.get_many(NAMESPACE, {runner, sandbox} - namespaces.keys())
    # In this order, an install that another tool has under way shows as a pending release or as a live Job.
    release = read_release(cluster, job_id, site.deployment)
    job = cluster.get(JOB, job_id, runner)
    queue = labels_of(job).get(QUEUE_LABEL)
    own = [name for name, namespace in namespaces.items() if site.owns(namespace, job_id)]
    lacks_local_queue = queue is not None and any(cluster.get(LOCAL_QUEUE, queue, name) is None for name in own)
    return JobObjects(site, job_id, release, namespaces, job, lacks_local_queue)


def remove_job_objects(writer: Writer, objects: JobObjects, seconds: float) -> None:
    start_removal(writer, objects, seconds)
    if not writer.check_mode:
        wait_until_gone(writer.cluster, objects.own_namespaces, f"job {objects.job_id} to be removed", seconds)


def start_removal(writer: Writer, objects: JobObjects, seconds: float) -> None:
    """Start to uninstall a runner release.

    All of a runner release lives in its namespaces, so deleting those and Helm's record uninstalls it.

    `helm uninstall` would delete by name, also a namespace that another job has taken since, and it removes the
    LocalQueues too early.
    """
    objects.require_runner_release()
    cluster, deployment = writer.cluster, objects.site.deployment
    namespaces = objects.own_namespaces
    names = [name_of(namespace) for namespace in namespaces]
    if objects.release:
        note_removed(writer, objects.job_id, deployment, objects.release)
    writer.changes += [
        Change(NAMESPACE.describe(name_of(each)), {"labels": labels_of(each)}, None) for each in namespaces
    ]
    if writer.check_mode:
        return

    _stop_work(cluster, names)
    # If a LocalQueue goes before its Workloads, Kueue does not offer their quota to the work that waits.
    wait_until(f"Kueue to take back the quota of job {objects.job_id}", lambda: _quota_held(cluster, names), seconds)
    for namespace in namespaces:
        cluster.delete(NAMESPACE, namespace)
    if objects.release:
        for record in cluster.list(SECRET, deployment, labels={"owner": "helm", "name": objects.job_id}):
            cluster.delete(SECRET, record)


def _stop_work(cluster: Cluster, namespaces: list[str]) -> None:
    def delete_all(resource: Resource) -> None:
        objects = [obj for namespace in namespaces for obj in cluster.list(resource, namespace, metadata_only=True)]
        concurrently(lambda obj: cluster.delete(resource, obj), objects)

    # The runner goes first, so that it starts no more sandboxes, and Pods last, so that nothing replaces them.
    for resource in (JOB, STATEFUL_SET, DEPLOYMENT, POD):
        delete_all(resource)


def _quota_held(cluster: Cluster, namespaces: list[str]) -> str | None:
    try:
        workloads = [each for each in cluster.list_in(WORKLOAD, namespaces) if not Workload.of(each).is_finished]
    except NotServed:
        return None
    if not workloads:
        return None
    # A runner that was slow to stop may have started another sandbox.
    _stop_work(cluster, namespaces)
    remaining = some_of([f"{namespace_of(workload)}/{name_of(workload)}" for workload in workloads])
    return f"these Workloads remain: {remaining}. Check that Kueue's controller runs, then run again"


def delete_services(writer: Writer, services: Collection[JSON]) -> None:
    """Delete a sandbox's services. Their LocalQueue stays, so Kueue offers their quota to the work that waits."""
    if not writer.check_mode:
        concurrently(lambda service: writer.cluster.delete(STATEFUL_SET, service), services)
    writer.changes += [
        Change(STATEFUL_SET.describe(name_of(each), namespace_of(each)), {"labels": labels_of(each)}, None)
        for each in services
    ]
