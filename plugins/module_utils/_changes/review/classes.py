"""What the removal of a WorkloadPriorityClass does to the work that names it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base.objects import JSON, dig, labels_of, name_of, namespace_of, uid_of
from ..._base.resources import CRON_JOB, DAEMON_SET, WORKLOAD_PRIORITY_CLASS, Resource
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import DEPLOYMENT, STATEFUL_SET
from ..._kueue.labels import PRIORITY_CLASS_LABEL
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.namespaces import NamespaceInfo
from .fates import Cause, Event, Fate
from .queue_change import QueueChange

# These go on making work from a template, which can name the class.
_MAKERS = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, CRON_JOB)


def class_fates(change: QueueChange) -> Iterator[Fate]:
    """Yield the work that waits, or goes on making more, and names a class that goes."""
    snapshot = change.snapshot
    removed = {key.name for key, obj in change.written(WORKLOAD_PRIORITY_CLASS).items() if obj is None}
    for kind, obj in _possible_users(snapshot) if removed else ():
        for name in sorted(removed & _classes_named(obj)) if snapshot.manages(namespace_of(obj)) else ():
            job = GenericJob(kind.kind, namespace_of(obj), name_of(obj), uid_of(obj), created="")
            cause = Cause(
                f"WorkloadPriorityClass {name} would go, and Kueue makes no Workload for a Job or Pod that names it",
                "Keep the class until nothing names it",
            )
            yield Fate(Work(job, None, NamespaceInfo(), None), Event.STRANDED, cause)


def _possible_users(snapshot: Snapshot) -> Iterator[tuple[Resource, JSON]]:
    for maker in _MAKERS:
        yield from ((maker, obj) for obj in snapshot.cluster.list(maker))
    for kind in (each for each in snapshot.kinds if each not in _MAKERS):
        for obj in snapshot.cluster.list(kind, labels={PRIORITY_CLASS_LABEL: True}):
            if kind.is_service or (kind.is_suspended(obj) and not kind.ending(obj)):
                yield kind, obj


def _classes_named(obj: JSON) -> set[str]:
    job_template = dig(obj, "spec", "jobTemplate")
    parts = (obj, dig(obj, "spec", "template"), job_template, dig(job_template, "spec", "template"))
    return {name for part in parts if (name := labels_of(part).get(PRIORITY_CLASS_LABEL))}
