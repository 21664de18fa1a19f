"""What to prefetch before a declaration is compared with the cluster."""

from __future__ import annotations

from functools import partial

from ..._base.resources import CLUSTER_QUEUE, RESOURCE_FLAVOR, WORKLOAD_PRIORITY_CLASS
from ..._inventory.declaration import Declaration
from ..._kube import Cluster, Read
from ..._records.store import read_cluster_record, read_timekeeper_record, read_timetable


def declaration_reads(cluster: Cluster, declared: Declaration) -> list[Read]:
    """The records, and those objects of a Layout whose names do not depend on what the cluster holds."""
    published = declared.to_publish
    return [
        *(partial(read, cluster) for read in (read_cluster_record, read_timetable, read_timekeeper_record)),
        partial(cluster.serves, CLUSTER_QUEUE),
        partial(cluster.get_many, CLUSTER_QUEUE, published.role_of_queue),
        partial(cluster.get, RESOURCE_FLAVOR, declared.names.flavor),
        *(partial(cluster.get, WORKLOAD_PRIORITY_CLASS, name) for name in published.priority_classes.values()),
    ]
