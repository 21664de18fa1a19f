"""What removing or adding one of Kueue's integrations does to work of that kind."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from ..._base.errors import some_of
from ..._kueue.kinds import KINDS, POD
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE
from ..._live.pod_owners import PodOwners
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.names import SERVICES_LABEL
from ..._records.namespaces import OlderWork
from ..._records.switch.owners import is_of_unknown_kind, kind_and_name
from .controller_change import ControllerChange
from .fates import Cause, Event, Fate
from .harms import Confirmation, Harm
from .namespaces import captured_work


def kinds_of(frameworks: Collection[str]) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.framework in frameworks]


def abandoned_work(works: Iterable[Work], dropped_frameworks: Collection[str]) -> list[Work]:
    """The work that only these integrations can start, or release from its quota."""
    kinds = {*kinds_of(dropped_frameworks)}
    return [
        work
        for work in works
        if kinds & {work.job.kind, work.job.source[0]} and (work.workload or work.job.is_suspended)
    ]


def escape_words(change: ControllerChange) -> str | None:
    """Say what the removed integrations would let past the quota, if any namespace is under one."""
    kinds = kinds_of(change.dropped_frameworks)
    if not kinds or not (namespaces := _managed_namespaces(change)):
        return None
    return f"New work of the kind {' or '.join(kinds)} would run outside the quota in {some_of(namespaces)}."


def removal_harms(change: ControllerChange) -> Iterator[Harm]:
    """Yield the harm of removing an integration whose kind has Workloads. No confirmation accepts it."""
    dropped = change.dropped_frameworks
    if dropped and (abandoned := abandoned_work(change.work, dropped)):
        what = (
            f"Kueue would lose its integration for {', '.join(kinds_of(dropped))}, which has Workloads: "
            f"{some_of(sorted({*map(str, abandoned)}))}. What waits would never start, and what runs would keep its "
            f"quota for ever. {escape_words(change) or ''}"
        )
        yield Harm(None, what.strip(), "Keep the kind in kueue_integrations until that work has ended or is deleted")


def addition_harms(change: ControllerChange) -> Iterator[Harm]:
    """Yield the harm of adding an integration while work of its kind runs outside the quota."""
    if not (added := change.added_frameworks):
        return
    snapshot, managed = change.snapshot, _managed_namespaces(change)
    undecided = [
        name
        for name in (managed if POD.framework in added else ())
        if SERVICES_LABEL not in snapshot.namespace_labels[name]
        and snapshot.local_queues.get(name, DEFAULT_LOCAL_QUEUE)
    ]
    found = captured_work(snapshot.cluster, added, managed, undecided)
    captured = ["{kind} {namespace}/{name}".format_map(each) for each in found]
    captured += _unlisted_owners(snapshot, managed) if POD.framework in added else []
    if captured:
        yield Harm(
            Confirmation.EVICT_WORK,
            f"With an integration for {', '.join(kinds_of(added))}, Kueue would stop work that runs outside the quota, "
            f"or hold back its next Pods: {some_of(captured)}.",
            "Let it finish, or give its namespace 'services: exempt' in kueue_namespaces first",
        )


def taken_over_fates(change: ControllerChange) -> Iterator[Fate]:
    """Yield the work that holds quota Pod by Pod, and whose owner gets an integration of its own."""
    if kinds := kinds_of(change.added_frameworks):
        cause = Cause("its kind gets an integration", "Add the kind when that work has ended")
        doubt = "What Kueue does with work that it has admitted Pod by Pod is undetermined."
        for work in change.running_work:
            if work.job.source[0] in kinds:
                yield Fate(work, Event.EVICTED, cause, doubt)


def _unlisted_owners(snapshot: Snapshot, namespaces: Collection[str]) -> Iterator[str]:
    """Name the owners of unknown kinds that came after the enrollment. The Pod integration takes their next Pods."""
    defaulted = [name for name in namespaces if snapshot.local_queues.get(name, DEFAULT_LOCAL_QUEUE)]
    pods = PodOwners(snapshot.cluster, defaulted)
    for namespace in defaulted:
        unlisted = pods.outside_kueue(namespace) - {*OlderWork.of(snapshot.namespaces[namespace]).owners}
        for kind, name in map(kind_and_name, filter(is_of_unknown_kind, sorted(unlisted))):
            yield f"{kind} {namespace}/{name}"


def _managed_namespaces(change: ControllerChange) -> list[str]:
    return sorted(name for name, labels in change.snapshot.namespace_labels.items() if change.after.manages(labels))
