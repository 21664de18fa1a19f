"""Describe a deployment, and what is left of its work."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial

from ..._base.background import in_background
from ..._base.errors import Refused
from ..._base.objects import JSON, labels_of, name_of, namespace_of, uid_of
from ..._base.resources import API_SERVICE, CLUSTER_QUEUE, COHORT, CRON_JOB, LOCAL_QUEUE, NAMESPACE, Resource
from ..._kube import Cluster, Read
from ..._kueue.cluster_queue import ClusterQueue, Counts
from ..._kueue.jobs import names_a_queue
from ..._kueue.kinds import STATEFUL_SET
from ..._kueue.local_queue import LocalQueue
from ..._live.controller.status import read_controller
from ..._live.controller.visibility import api_service_reports
from ..._live.queues import read_local_queues, read_queues, recount
from ..._live.work.services import RELEASABLE, release_command
from ..._records.names import SERVICES_LABEL, STANDING_LABEL, QueueNames
from ..._records.namespaces import NamespaceInfo
from ..._records.records import ClusterRecord, DeploymentRecord
from ..._records.store import (
    is_recorded,
    last_known_record,
    read_cluster_record,
    read_deployment_record,
    read_deployment_records,
    read_stage_record,
    read_telemetry_record,
    require_cluster_record,
)
from ..._records.switch.reads import standing_namespaces
from ..._records.toggle import is_still_enrolling
from .report import LeftAfterRollback, describe_remains


def toggle_report(deployment: str, record: DeploymentRecord | None) -> JSON:
    known = record or DeploymentRecord(deployment)
    report = asdict(known)
    del report["resumed_rollback_id"], report["off_since"]
    return report | {
        "recorded": record is not None,
        "rollback_id": known.rollback and known.rollback.id,
        "still_enrolling": is_still_enrolling(known),
    }


def deployment_report(cluster: Cluster, deployment: str, *, with_remains: bool, rebuilding: bool = False) -> JSON:
    """Build the result of deployment_info. A run that is `rebuilding` lost records goes by what is left of them."""
    reads: list[Read] = [
        lambda: cluster.identity,
        partial(is_recorded, cluster, deployment),
        partial(standing_namespaces, cluster, deployment),
        *(partial(read, cluster) for read in (read_cluster_record, read_stage_record)),
    ]
    reads += [partial(read_telemetry_record, cluster)] if rebuilding else []
    with cluster.prefetched(*reads, *(_remains_reads(cluster) if with_remains else ())):
        return _report(cluster, deployment, with_remains=with_remains, rebuilding=rebuilding)


def _report(cluster: Cluster, deployment: str, *, with_remains: bool, rebuilding: bool) -> JSON:
    record = (last_known_record if rebuilding else read_deployment_record)(cluster, deployment)
    cluster_record = (read_cluster_record if rebuilding else require_cluster_record)(cluster)
    published_queues = cluster_record.published_queues
    standing = standing_namespaces(cluster, deployment)
    role_label = published_queues.names.role_label if published_queues else ""
    passed = {stage: passing.at for stage, passing in read_stage_record(cluster).passed.items()}
    report = toggle_report(deployment, record) | {
        "cluster_id": cluster.identity,
        "owner": cluster_record.owner,
        "destinations": published_queues and asdict(published_queues),
        "passed_stages": ({"install": published_queues.published_at} if published_queues else {}) | passed,
        "namespaces": [_as_entry(namespace, role_label) for namespace in standing.values()],
    }
    if rebuilding and cluster_record.owner == deployment:
        # Only a run that sets up telemetry is stopped by that record.
        with suppress(Refused):
            report["telemetry"] = asdict(read_telemetry_record(cluster))
    if with_remains:
        known = record or DeploymentRecord(deployment)
        report["remains"] = describe_remains(_remains(cluster, known, cluster_record, [*standing]))
    return report


def _as_entry(namespace: JSON, role_label: str) -> JSON:
    """Describe a standing namespace as an entry of kueue_namespaces."""
    labels = labels_of(namespace)
    chosen = {"services": labels[SERVICES_LABEL]} if SERVICES_LABEL in labels else {}
    return {"name": name_of(namespace), "role": labels.get(role_label)} | chosen


def _remains_reads(cluster: Cluster) -> list[Read]:
    return [
        partial(cluster.serves, LOCAL_QUEUE),
        partial(read_deployment_records, cluster),
        lambda: read_controller(cluster, read_cluster_record(cluster).controller_namespace),
        *(partial(cluster.list, kind) for kind in (CLUSTER_QUEUE, COHORT, API_SERVICE)),
    ]


def _remains(
    cluster: Cluster,
    record: DeploymentRecord,
    cluster_record: ClusterRecord,
    standing: list[str],
) -> LeftAfterRollback:
    published_queues = cluster_record.published_queues
    if published_queues is None or not cluster.serves(LOCAL_QUEUE):
        return LeftAfterRollback(record)
    cron_jobs = in_background(_queued_cron_jobs, cluster, standing)
    services = [in_background(_queued_services, cluster, kind, standing) for kind in RELEASABLE]
    queues = in_background(read_queues, cluster, published_queues.role_of_queue)
    in_standing = in_background(read_local_queues, cluster, standing)
    others = [other for other in read_deployment_records(cluster) if other.deployment != record.deployment]
    runners, sandboxes = _job_namespaces(cluster, record.deployment, [record, *others], published_queues.names)
    of_jobs = read_local_queues(cluster, [*runners, *sandboxes])
    local_queues = [*in_standing.result(), *of_jobs]
    counts = _count_work(cluster, queues.result(), local_queues)
    awaited = {queue.cluster_queue for queue in local_queues if queue.counts.pending}
    controller = read_controller(cluster, cluster_record.controller_namespace)
    return LeftAfterRollback(
        record,
        waiting=counts.pending,
        running=counts.reserving,
        held_queues=sorted(name for name, queue in queues.result().items() if queue.stop_policy and name in awaited),
        owner=cluster_record.owner,
        standing_namespaces=standing,
        job_namespaces=[*runners, *sandboxes],
        sandbox_namespaces=sandboxes,
        cron_jobs=cron_jobs.result(),
        queued_services={name: command for of_kind in services for name, command in of_kind.result().items()},
        deployments_still_on=[other.deployment for other in others if other.admission_enabled],
        controller_fault=controller.fault,
        visibility_apis=[service["name"] for service in api_service_reports(cluster, controller.namespace)],
    )


def _queued_cron_jobs(cluster: Cluster, namespaces: list[str]) -> list[str]:
    return [
        f"{namespace_of(cron_job)}/{name_of(cron_job)}"
        for cron_job in cluster.list_in(CRON_JOB, namespaces)
        if names_a_queue(cron_job["spec"]["jobTemplate"])
    ]


def _queued_services(cluster: Cluster, kind: Resource, namespaces: list[str]) -> dict[str, str]:
    """Name each service of that kind that has a queue label, with the command that takes it out of Kueue."""
    commands = {}
    for service in filter(names_a_queue, cluster.list_in(kind, namespaces)):
        name, namespace = name_of(service), namespace_of(service)
        workloads_owner = uid_of(service) if kind is STATEFUL_SET else None
        commands[kind.describe(name, namespace)] = release_command(kind.kind, name, namespace, workloads_owner)
    return commands


def _count_work(cluster: Cluster, queues: Mapping[str, ClusterQueue], local_queues: list[LocalQueue]) -> Counts:
    """Count the waiting and running Workloads from the LocalQueues' status, except where that counts variants."""
    miscounting = {name for name, queue in queues.items() if queue.miscounts}
    counts = recount(cluster, (queue for queue in local_queues if queue.cluster_queue in miscounting))
    for queue in local_queues:
        if queue.cluster_queue not in miscounting:
            counts = counts.plus(queue.counts)
    return counts


def _job_namespaces(
    cluster: Cluster, deployment: str, records: list[DeploymentRecord], names: QueueNames
) -> tuple[list[str], list[str]]:
    """List the deployment's enrolled runner namespaces, and its enrolled sandbox namespaces."""
    enrolled = cluster.list(NAMESPACE, labels={names.managed_label: "true", STANDING_LABEL: False}, metadata_only=True)
    roles = {
        name_of(namespace): labels_of(namespace).get(names.role_label)
        for namespace in enrolled
        if deployment in NamespaceInfo.of(namespace, records, names).deployments
    }
    return [name for name in roles if roles[name] != "sandbox"], [name for name in roles if roles[name] == "sandbox"]
