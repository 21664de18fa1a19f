"""Create the shared queues, and publish them for the other deployments."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from .._errors import Refused, some_of
from .._json import JSON
from .._kube.cluster import Cluster, concurrently
from .._kube.permissions import needs, require_permissions
from .._kube.reconcile import Decision, Writer
from .._kube.resources import CLUSTER_QUEUE, RESOURCE_FLAVOR, WORKLOAD_PRIORITY_CLASS, Resource
from .._kube.waiting import wait_until
from .._model import queue_objects
from .._model.amounts import as_strings
from .._model.budgets import Budget
from .._model.names import ROLE_OF_PARTITION, QueueNames
from .._model.objects import is_terminating
from .._model.records import ClusterRecord, Destinations, now
from .ownership import claim, require_owner
from .records import read_cluster_record, record_needs, update_cluster_record

QUEUE_NEEDS = needs("create patch", RESOURCE_FLAVOR, CLUSTER_QUEUE, WORKLOAD_PRIORITY_CLASS)


def ensure_queues(
    writer: Writer, owner: str, names: QueueNames, budgets: dict[str, Budget], timeout: int, warn: Callable[[str], None]
) -> JSON:
    cluster = writer.cluster
    record = read_cluster_record(cluster)
    require_owner(record, owner, names)
    if not writer.check_mode and not cluster.serves(CLUSTER_QUEUE):
        raise Refused(
            f"This cluster does not serve {CLUSTER_QUEUE.api_version}. "
            "Install Kueue first, with the role gatehouse.kueue.controller."
        )
    destinations = queue_objects.destinations_for(names)
    wanted = wanted_objects(destinations, budgets)
    found = dict(zip(wanted, concurrently(lambda key: cluster.get(*key), wanted), strict=True))
    _require_manageable(found, published=record.destinations is not None)
    require_permissions(cluster, "manage the queues", [*QUEUE_NEEDS, *record_needs("cluster")])

    if not writer.check_mode:
        claim(writer, owner, names)
    for (resource, name), decision in wanted.items():
        writer.reconcile(resource, name, None, decision, found[resource, name])
    if not writer.check_mode:
        wait_until("the queues to be Active", lambda: queue_obstacle(cluster, destinations), timeout)
    update_cluster_record(writer, partial(_published, owner, destinations))

    stopped = {
        name: policy for (_, name), live in found.items() if (policy := queue_objects.stop_policy(live)) is not None
    }
    for name, policy in stopped.items():
        warn(
            f"ClusterQueue {name} is stopped (stopPolicy {policy}), and stays so. To start it again: "
            f"""kubectl patch clusterqueue {name} --type merge -p '{{"spec": {{"stopPolicy": "None"}}}}'"""
        )
    return {
        "queues": {partition: as_strings(budget) for partition, budget in budgets.items()},
        "destinations": {key: value for key, value in asdict(destinations).items() if key != "published_at"},
        "stopped": [*stopped],
    }


def queue_obstacle(cluster: Cluster, destinations: Destinations) -> str | None:
    for name in destinations.cluster_queues.values():
        if obstacle := queue_objects.activity_obstacle(name, cluster.get(CLUSTER_QUEUE, name)):
            return obstacle
    return None


def wanted_objects(
    destinations: Destinations, budgets: dict[str, Budget]
) -> dict[tuple[Resource, str], JSON | Decision]:
    wanted: dict[tuple[Resource, str], JSON | Decision] = {
        (RESOURCE_FLAVOR, destinations.flavor): queue_objects.flavor()
    }
    for priority, name in destinations.priority_classes.items():
        wanted[WORKLOAD_PRIORITY_CLASS, name] = queue_objects.priority_class(priority)
    for partition, name in destinations.cluster_queues.items():
        labels = destinations.names.enrollment_labels(ROLE_OF_PARTITION[partition])
        wanted[CLUSTER_QUEUE, name] = partial(
            queue_objects.cluster_queue, budgets[partition], destinations.flavor, labels
        )
    return wanted


def _require_manageable(found: dict[tuple[Resource, str], JSON | None], *, published: bool) -> None:
    present = {resource.describe(name): live for (resource, name), live in found.items() if live}
    # Once published they are ours, and a lost label is drift like any other.
    foreign = [] if published else [subject for subject, live in present.items() if not queue_objects.is_ours(live)]
    if foreign:
        raise Refused(
            f"This collection did not create {some_of(foreign)}, and does not take over. "
            "Remove what is in the way, or choose another kueue_name_prefix."
        )
    if leaving := [subject for subject, live in present.items() if is_terminating(live)]:
        raise Refused(
            f"Someone deleted {some_of(leaving)}, which stays until no work uses it. Run again when it has gone."
        )


def _published(owner: str, destinations: Destinations, record: ClusterRecord) -> ClusterRecord:
    since = record.destinations.published_at if record.destinations else now()
    return replace(record, owner=owner, destinations=replace(destinations, published_at=since))
