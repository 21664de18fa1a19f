"""Find the work that a namespace has before admission is on, whichever kind owns it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._base.amounts import as_strings
from ..._base.background import in_background
from ..._base.objects import JSON, namespace_of
from ..._base.resources import REPLICA_SET, Resource
from ..._kube import Cluster, concurrently
from ..._kueue.jobs import is_part_of_a_job, names_a_queue
from ..._kueue.kinds import BUILT_IN_SERVICES, JOB, OPERATED_KINDS, JobKind
from ..._live.kueue_api import served_among
from ..._live.pod_owners import PodOwners
from ..._records.namespaces import OlderWork
from ..._records.switch.owners import SERVICE_OWNERS, as_owner, is_a_job, is_of_unknown_kind, kind_of

# Their names have to fit into one annotation, and into the switch.
MOST_OLDER_JOBS = 1000
_MOST_UNREADABLE_OWNERS = 500
_READABLE = (JOB, *BUILT_IN_SERVICES, *OPERATED_KINDS)


@dataclass(frozen=True)
class Search:
    """What to look for in one namespace."""

    known: OlderWork
    looks_for_more: bool = False
    """Whether work may have started there without Kueue. If not, the known owners that have gone are only dropped."""
    unqueued_since: str | None = None
    """The cluster's time from which new work did not queue, if known. It decides about owners that have no Pod."""
    has_chosen_services: bool = False


def find_older_work(cluster: Cluster, searches: Mapping[str, Search]) -> dict[str, OlderWork]:
    """For each namespace, the owners whose later Pods must go past the queue."""
    thorough = {name for name, search in searches.items() if search.looks_for_more}
    places = _places_of_kinds(searches)
    served = in_background(served_among, cluster, [kind for kind in _READABLE if kind.kind in places])
    pods = PodOwners(cluster, thorough)
    existing: dict[str, dict[str, str]] = defaultdict(dict)
    for kind, obj in _unqueued_owners(cluster, served.result(), places):
        # Of a Deployment and its ReplicaSets, the oldest says when it came.
        times, owner, created = existing[namespace_of(obj)], as_owner(kind, obj), obj["metadata"]["creationTimestamp"]
        times[owner] = min(created, times.get(owner, created))

    def older_work(name: str, search: Search) -> OlderWork:
        owners = _still_there(search.known.owners, existing[name], pods.outside_kueue(name))
        if not search.looks_for_more:
            return replace(search.known, owners=_listed(owners, search))
        since = search.unqueued_since
        came_unqueued = {
            owner
            for owner, created in existing[name].items()
            if is_a_job(owner) or (since is not None and created >= since)
        }
        owners |= (came_unqueued - pods.queued[name]) | pods.outside_kueue(name)
        return OlderWork(_listed(owners, search), lists_jobs=True, requests=as_strings(pods.requests[name]))

    return _within_limit({name: older_work(name, search) for name, search in searches.items()})


def find_late_work(cluster: Cluster, searches: Mapping[str, Search]) -> dict[str, OlderWork]:
    """The older work of those namespaces in which more has started since it was listed, and before the switch."""
    pods, grown = PodOwners(cluster, searches), {}
    for name, search in searches.items():
        late = {each for each in pods.outside_kueue(name) if search.known.lists_jobs or not is_a_job(each)}
        if (owners := _listed({*search.known.owners, *late}, search)) != search.known.owners:
            grown[name] = replace(search.known, owners=owners, requests=as_strings(pods.requests[name]))
    return grown


def _places_of_kinds(searches: Mapping[str, Search]) -> dict[str, set[str]]:
    """The namespaces in which the searches need each kind."""
    places: dict[str, set[str]] = defaultdict(set)
    for name, search in searches.items():
        kinds = {kind_of(owner) for owner in search.known.owners}
        kinds |= {REPLICA_SET.kind} if kinds & SERVICE_OWNERS else set()
        for kind_name in (each.kind for each in _READABLE) if search.looks_for_more else kinds:
            places[kind_name].add(name)
    return places


def _unqueued_owners(
    cluster: Cluster, kinds: Sequence[Resource], places: Mapping[str, set[str]]
) -> Iterator[tuple[Resource, JSON]]:
    """List what can still make Pods and is not Kueue's."""

    def unqueued(kind: Resource) -> list[JSON]:
        return [
            obj
            for obj in cluster.list_in(kind, places[kind.kind])
            if not (names_a_queue(obj) or is_part_of_a_job(obj) or (isinstance(kind, JobKind) and kind.ending(obj)))
        ]

    for kind, objects in zip(kinds, concurrently(unqueued, kinds), strict=True):
        yield from ((kind, obj) for obj in objects)


def _still_there(known: Collection[str], existing: Collection[str], running: Collection[str]) -> set[str]:
    """The known owners, without those that have gone.

    An owner of an unknown kind cannot be read, and may be without a Pod for a while. It is listed by its UID, so it
    lets nothing else past, and stays until there are too many.
    """
    unreadable = {owner for owner in known if is_of_unknown_kind(owner)}
    kept = unreadable if len(unreadable) <= _MOST_UNREADABLE_OWNERS or not running else unreadable & {*running}
    return kept | ({*known} & {*existing})


def _listed(owners: Collection[str], search: Search) -> list[str]:
    is_chosen = search.has_chosen_services
    return sorted(owner for owner in owners if not (is_chosen and kind_of(owner) in SERVICE_OWNERS))


def _within_limit(found: dict[str, OlderWork]) -> dict[str, OlderWork]:
    """Leave the Jobs of the fullest namespaces unlisted, if there are too many. The Pods of any Job then pass there."""
    jobs = {name: [*filter(is_a_job, older.owners)] for name, older in found.items()}
    room = MOST_OLDER_JOBS
    for name in sorted(found, key=lambda name: len(jobs[name])):
        room -= len(jobs[name])
        if room < 0:
            others = [owner for owner in found[name].owners if not is_a_job(owner)]
            found[name] = replace(found[name], owners=others, lists_jobs=False)
    return found
