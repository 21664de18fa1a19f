"""Sandboxes that hold quota for nothing: those that stall each other, and those whose runner has ended."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...._base.amounts import Amounts, total
from ...._base.errors import some_of
from ...._base.finding import Finding
from ...._base.text import amounts_text
from ...._kueue.causes import Cause
from ...._site.remedies import delete_job_command
from ...._site.work.work import Entry
from .deadlock import PartialSandbox, find_deadlock

_NAMED = 5


def deadlock_findings(
    queue: str, budget: Amounts, entries: Sequence[Entry], releases: Mapping[str, str]
) -> Iterator[Finding]:
    """`releases` gives the Helm release of each StatefulSet, by UID. One release is one sandbox."""
    sandboxes: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.owner.kind == "StatefulSet" and (release := releases.get(entry.owner.uid)):
            sandboxes[f"{entry.namespace}/{release}"].append(entry)
    partial = [each for name, services in sandboxes.items() if (each := _partial_sandbox(name, services))]
    if deadlock := find_deadlock(budget, partial):
        names = some_of([each.name for each in deadlock.sandboxes], _NAMED)
        fewest = "the fewest that free the rest" if deadlock.is_fewest else "which free the rest; fewer may do"
        cancelled = [sandboxes[each.name][0] for each in deadlock.sandboxes if each.job in deadlock.cancel]
        yield Finding(
            "stalled_sandboxes",
            f"These sandboxes each hold part of {queue}, and none can get its other services: {names}.",
            f"cancel {len(deadlock.cancel)} job(s), {fewest}: {_cancellation(cancelled)}",
        )


def orphan_findings(orphans: Sequence[Entry]) -> Iterator[Finding]:
    if not orphans:
        return
    held: dict[str, Amounts] = defaultdict(dict)
    for entry in orphans:
        held[entry.namespace] = total([held[entry.namespace], entry.requests if entry.holds_quota else {}])
    names = some_of([f"{namespace} (holds {amounts_text(requests)})" for namespace, requests in held.items()], _NAMED)
    yield Finding("orphaned_sandbox", f"Sandboxes whose runner has ended: {names}.", _cancellation(orphans))


def _partial_sandbox(name: str, services: Sequence[Entry]) -> PartialSandbox | None:
    holding = [each for each in services if each.holds_quota]
    waiting = [each for each in services if not each.holds_quota]
    if not holding or not any(each.finding and each.finding.code is Cause.WAITING_FOR_QUOTA for each in waiting):
        return None
    place = services[0].place
    return PartialSandbox(
        name=name,
        job=f"{place.deployments[0]}/{place.job_id}" if place.job_id else name,
        held=total(each.requests for each in holding),
        missing=total(each.requests for each in waiting),
        started=min(each.since for each in services),
    )


def _cancellation(entries: Iterable[Entry]) -> str:
    job_ids: dict[str, dict[str, None]] = defaultdict(dict)
    by_hand = []
    for entry in entries:
        if entry.place.job_id:
            job_ids[entry.place.deployments[0]][entry.place.job_id] = None
        else:
            by_hand.append(f"uninstall the release of {entry}")
    return " ; ".join([*(delete_job_command(deployment, [*ids]) for deployment, ids in job_ids.items()), *by_hand])
