"""Sandboxes that hold quota for nothing: those that stall each other, and those whose runner has ended."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ...._base.amounts import Amounts, total
from ...._base.errors import some_of
from ...._base.finding import Finding
from ...._base.remedies import delete_job_command
from ...._base.text import amounts_text
from ...._kueue.causes import Cause
from ...._live.work.work import Work
from .deadlock import PartialSandbox, find_deadlock

_NAMED = 5


def deadlock_findings(
    queue: str,
    budget: Amounts,
    works: Sequence[Work],
    releases: Mapping[str, str],
    requests_of: Callable[[Work], Amounts],
) -> Iterator[Finding]:
    """Report the sandboxes that stall each other in one queue.

    `releases` gives the Helm release of each StatefulSet, by UID. One release is one sandbox.
    """
    sandboxes: dict[str, list[Work]] = defaultdict(list)
    for work in works:
        if work.job.kind == "StatefulSet" and (release := releases.get(work.job.uid)):
            sandboxes[f"{work.job.namespace}/{release}"].append(work)
    partial = [each for name, services in sandboxes.items() if (each := _partial_sandbox(name, services, requests_of))]
    if deadlock := find_deadlock(budget, partial):
        names = some_of([each.name for each in deadlock.sandboxes], _NAMED)
        fewest = "the fewest that free the rest" if deadlock.is_fewest else "which free the rest; fewer may do"
        cancelled = [sandboxes[each.name][0] for each in deadlock.sandboxes if each.job in deadlock.cancel]
        yield Finding(
            "stalled_sandboxes",
            f"These sandboxes each hold part of {queue}, and none can get its other services: {names}.",
            f"cancel {len(deadlock.cancel)} job(s), {fewest}: {_cancellation(cancelled)}",
        )


def orphan_findings(orphans: Sequence[Work]) -> Iterator[Finding]:
    if not orphans:
        return
    reserved: dict[str, Amounts] = defaultdict(dict)
    for work in orphans:
        reserved[work.job.namespace] = total(
            [reserved[work.job.namespace], work.workload.requests if work.workload and work.holds_quota else {}]
        )
    names = some_of(
        [f"{namespace} (holds {amounts_text(requests)})" for namespace, requests in reserved.items()], _NAMED
    )
    yield Finding("orphaned_sandbox", f"Sandboxes whose runner has ended: {names}.", _cancellation(orphans))


def _partial_sandbox(
    name: str, services: Sequence[Work], requests_of: Callable[[Work], Amounts]
) -> PartialSandbox | None:
    holding = [each for each in services if each.holds_quota]
    waiting = [each for each in services if not each.holds_quota]
    if not holding or not any(each.cause is Cause.WAITING_FOR_QUOTA for each in waiting):
        return None
    namespace = services[0].namespace
    return PartialSandbox(
        name=name,
        job=f"{namespace.deployments[0]}/{namespace.job_id}" if namespace.job_id else name,
        reserved=total(map(requests_of, holding)),
        missing=total(map(requests_of, waiting)),
        started=min(each.since for each in services),
    )


def _cancellation(works: Iterable[Work]) -> str:
    job_ids: dict[str, dict[str, None]] = defaultdict(dict)
    by_hand = []
    for work in works:
        if work.namespace.job_id:
            job_ids[work.namespace.deployments[0]][work.namespace.job_id] = None
        else:
            by_hand.append(f"uninstall the release of {work}")
    return " ; ".join([*(delete_job_command(deployment, [*ids]) for deployment, ids in job_ids.items()), *by_hand])
