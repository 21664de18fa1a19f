"""Find the work that a namespace has before it is enrolled."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..._base.objects import has_controller, name_of, namespace_of
from ..._base.resources import REPLICA_SET
from ..._kube import Cluster
from ..._kueue.jobs import GenericJob, names_a_queue
from ..._kueue.kinds import BUILT_IN_SERVICES, JOB, KINDS, POD, JobKind
from ..._kueue.labels import KUEUE_MANAGED_LABEL
from ..._live.kueue_api import is_served


def find_older_work(
    cluster: Cluster,
    unqueued_since: Mapping[str, str],
    known: Mapping[str, Collection[str]],
    undecided: Collection[str],
) -> dict[str, list[str]]:
    """For each namespace, the owners whose later Pods and Jobs must go past the queue, each as `Kind/name`.

    They are those that came since the given time and that Kueue does not know, and the `known` ones that still exist.
    Built-in services count only in the `undecided` namespaces. A Job needs no entry: the switch knows its Pods.
    """
    namespaces = {*unqueued_since, *known}
    if not namespaces:
        return {}
    pods = cluster.list_in(POD, unqueued_since, {KUEUE_MANAGED_LABEL: "true"})
    queued = {
        (pod.namespace, f"{kind}/{name}")
        for pod in (GenericJob.of(POD, raw) for raw in pods)
        for kind, name, *_rest in (pod.source, *pod.owners)
    }
    operated = [
        kind for kind in KINDS.values() if kind not in (JOB, POD, *BUILT_IN_SERVICES) and is_served(cluster, kind)
    ]
    found: dict[str, list[str]] = {name: [] for name in namespaces}
    for kind in (*BUILT_IN_SERVICES, *operated):
        for obj in cluster.list_in(kind, namespaces if kind in operated else namespaces & {*undecided}):
            place, owner = namespace_of(obj), f"{kind.kind}/{name_of(obj)}"
            has_ended = isinstance(kind, JobKind) and kind.ending(obj)
            if names_a_queue(obj) or has_ended or (kind is REPLICA_SET and has_controller(obj)):
                continue
            came_unqueued = place in unqueued_since and obj["metadata"]["creationTimestamp"] >= unqueued_since[place]
            if owner in known.get(place, ()) or (came_unqueued and (place, owner) not in queued):
                found[place].append(owner)
    return {name: sorted(owners) for name, owners in found.items()}
