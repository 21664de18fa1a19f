"""What to look at first: among the queues of a cluster, and among the clusters of a fleet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ...._base.errors import some_of
from ...._base.objects import JSON
from . import figures

MOST_IN_FULL = 10
"""How many queues a report shows in full, and how many faults, where a cluster has more queues than that."""


def is_crowded(report: JSON) -> bool:
    return len(report["queues"]) > MOST_IN_FULL


def by_need(queues: Sequence[JSON]) -> list[JSON]:
    """Sort queues: those that cannot admit, those with faults, the held ones, and then by how much work waits."""

    def need(queue: JSON) -> tuple[bool, bool, bool, int, float]:
        fullest = figures.fullest(queue)
        share = fullest.share if fullest else 0
        return _is_broken(queue), bool(queue.get("faults")), queue["held"], queue["pending"], share

    return sorted(queues, key=need, reverse=True)


def queues_summary(queues: Sequence[JSON]) -> str:
    """Count the queues of a cluster and their work, in one sentence."""
    work = {key: sum(queue[key] for queue in queues) for key in ("admitted", "reserving", "pending")}
    states = Counter(figures.condition(queue) or _idleness(queue) for queue in queues)
    counted = ", ".join(f"{count} {state}" for state, count in sorted(states.items()) if state)
    subject = f"{len(queues)} {'queue' if len(queues) == 1 else 'queues'}{f' ({counted})' if counted else ''}"
    return f"{subject}: {figures.counts(work)}."


def first_faults(report: JSON) -> tuple[list[JSON], str | None]:
    """The faults to show, and a sentence that counts the rest. In a crowded cluster, each cause gets its turn."""
    faults = figures.faults_of(report)
    if not is_crowded(report) or len(faults) <= MOST_IN_FULL:
        return faults, None
    seen: Counter[str] = Counter()
    turns = []
    for fault in sorted(faults, key=lambda each: each["count"], reverse=True):
        turns.append((seen[fault["cause"]], fault))
        seen[fault["cause"]] += 1
    in_turn = [fault for _turn, fault in sorted(turns, key=lambda each: each[0])]
    return in_turn[:MOST_IN_FULL], f"More work needs attention: {_by_cause(in_turn[MOST_IN_FULL:])}."


def concerns(report: JSON) -> Iterator[str]:
    """A sentence for each kind of thing that needs somebody in a cluster, the gravest first."""
    if fault := report.get("controller_fault"):
        yield f"Kueue is down: {fault}."
    if missing := report["missing_queues"]:
        yield f"Missing queues: {some_of(missing, 3)}."
    if broken := [queue["name"] for queue in report["queues"] if _is_broken(queue)]:
        yield f"Queues that are not active: {some_of(broken, 3)}."
    if faults := figures.faults_of(report):
        yield f"Work that needs attention: {_by_cause(faults)}."
    if held := [queue["name"] for queue in report["queues"] if queue["held"]]:
        yield f"Held queues: {some_of(held, 3)}."


def cluster_need(report: JSON) -> tuple[bool, bool, int, bool, int]:
    """A key that is greater for the cluster to look at first."""
    queues = report["queues"]
    return (
        bool(report.get("controller_fault")),
        bool(report["missing_queues"]) or any(map(_is_broken, queues)),
        sum(fault["count"] for fault in figures.faults_of(report)),
        any(queue["held"] for queue in queues),
        sum(queue["pending"] for queue in queues),
    )


def _is_broken(queue: JSON) -> bool:
    return not (queue["active"] or queue["held"])


def _idleness(queue: JSON) -> str:
    return "" if queue["reserving"] or queue["pending"] else "idle"


def _by_cause(faults: Sequence[JSON]) -> str:
    counts: Counter[str] = Counter()
    for fault in faults:
        counts[fault["cause"]] += fault["count"]
    return ", ".join(f"{count} {cause}" for cause, count in counts.most_common())
