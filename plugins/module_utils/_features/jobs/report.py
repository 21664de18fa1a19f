"""What the playbook jobs prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ..._base.errors import printable, some_of
from ..._base.objects import JSON, grouped, seconds_since
from ..._base.text import SEE_THE_FAILURE, duration, table, wrapped
from .rules.outcomes import Result

# Beyond this, a terminal has scrolled the start away. The published result has every job.
_MOST_ROWS = 1000
_DONE = {"hold": "held", "release": "released", "priority": "reprioritised", "delete": "deleted"}


def jobs_lines(result: JSON, deployment: str) -> list[str]:
    if "jobs" not in result:
        return [f"NOT DONE. {SEE_THE_FAILURE}"]
    jobs = result["jobs"]
    lines = [*_table(jobs, result), *_messages(jobs), *wrapped(_summary(jobs, result))]
    if result["not_found"]:
        lines += wrapped(f"Kueue has no unfinished work with these ids: {some_of(result['not_found'])}.")
    for other, number in result["of_other_deployments"].items():
        lines += wrapped(f"Left out, since they are {other}'s and not {deployment}'s: {number} more.")
    return [*lines, f"NOT DONE. {SEE_THE_FAILURE}"] if result["failure"] else lines


def _table(jobs: Sequence[JSON], result: JSON) -> Iterator[str]:
    """Lay out a row for each job. A column that would be empty is left out."""
    rows = [_row(job, result) for job in jobs[:_MOST_ROWS]]
    if header := [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]:
        yield from table(header, ([row[name] or "-" for name in header] for row in rows))
        if len(jobs) > _MOST_ROWS:
            yield f"And {len(jobs) - _MOST_ROWS} more."
        yield ""


def _row(job: JSON, result: JSON) -> dict[str, str | None]:
    row = {"job": job["id"], "kind": job["kind"], "user": job["user"]}
    if job["outcome"]:
        return row | {"was": job["state"], "outcome": _outcome(job["outcome"], result)}
    return row | {
        "queue": job["cluster_queue"],
        "state": job["state"],
        "priority": None if job["priority"] is None else str(job["priority"]),
        "age": duration(seconds_since(job["created_at"])),
        "cause": None if job["cause"] == job["state"] else job["cause"],
    }


def _outcome(outcome: str, result: JSON) -> str:
    if outcome != Result.CHANGED:
        return outcome
    return f"would be {_DONE[result['action']]}" if result["check_mode"] else _DONE[result["action"]]


def _messages(jobs: Sequence[JSON]) -> Iterator[str]:
    """Give each message on one line, so that its command can be copied."""
    for message, alike in grouped(jobs[:_MOST_ROWS], lambda job: job["message"]).items():
        if message:
            yield printable(f"- {some_of([job['id'] for job in alike], 3)}: {message}")


def _summary(jobs: Sequence[JSON], result: JSON) -> str:
    if not jobs:
        return "No job matches."
    counts = Counter(_outcome(job["outcome"], result) if job["outcome"] else job["state"] for job in jobs)
    parts = ", ".join(f"{number} {word}" for word, number in counts.most_common())
    return f"{len(jobs)} {'job' if len(jobs) == 1 else 'jobs'}: {parts}."
