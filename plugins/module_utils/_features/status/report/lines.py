"""The status for a terminal of 80 columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from operator import not_

from ...._base.errors import printable
from ...._base.objects import JSON
from ...._base.text import by_cluster, cluster_heading, duration, section, table, wrapped
from . import changes, figures

_BAR = 20
_NAME = 34
_RESOURCE = 17
_SUBMITTER = 16
_CHANGE_DETAILS = 4
_WORD = 64


def status_lines(reports: Sequence[JSON]) -> list[str]:
    """The lines of the status report. Deployments that share a cluster share its queues, which are shown once."""
    lines: list[str] = []
    for sharing in by_cluster(reports):
        known = [each for each in sharing if each["admission_enabled"] is not None]
        toggles = ", ".join(f"{each['deployment']} {figures.toggle(each)}" for each in known)
        lines += ["", cluster_heading(sharing[0]["cluster"])]
        lines += [*(wrapped(f"Admission: {toggles}.") if known else []), *_cluster(sharing[0])]
        lines += _changes(sharing[0])
        for report in sharing:
            lines += _jobs(report)
        lines += section(
            "Not seen with these credentials", sorted({name for each in sharing for name in each["unseen"]})
        )
        lines += section("Written", [path for report in sharing for path in report["files"]])
    return [*dropwhile(not_, lines)]


def _cluster(report: JSON) -> Iterator[str]:
    if not (report["queues"] or report["missing_queues"] or report["unseen"]):
        yield "This cluster has no queues: the install stage has not passed."
    if fault := report.get("controller_fault"):
        yield from wrapped(f"KUEUE IS DOWN: {fault}. The bars and counts are the last that it wrote.")
    for queue in report["queues"]:
        yield from ["", *_queue(queue)]
    yield from section("Exempt services, outside the quota", figures.exempt_texts(report))
    yield from section("Also running outside any quota", figures.outside_texts(report))
    missing = figures.missing_texts(report)
    faults = [line for each in figures.faults_of(report) for line in _fault(each)]
    if missing or faults:
        yield from ["", "Needs attention:", *(line for text in missing for line in wrapped(text, "- ")), *faults]


def _changes(report: JSON) -> Iterator[str]:
    """The latest changes. They are left out of an answer about some jobs, which they would bury."""
    if report.get("changes") and report["jobs"] is None:
        yield from ["", "Latest changes:"]
        for entry in report["changes"]:
            yield from wrapped(changes.headline(entry), "- ")
            for text in changes.details(entry, _CHANGE_DETAILS):
                yield from wrapped(" ".join(_cut(word, _WORD) for word in text.split()), "  ")


def _fault(fault: JSON) -> list[str]:
    return [*wrapped(figures.fault_text(fault), "- "), *_next_step(fault)]


def _next_step(finding: JSON) -> list[str]:
    """The step in words, and then its command on one line, so that it can be copied."""
    if not finding["command"]:
        return wrapped(f"Next: {finding['next']}.", "  ")
    return [*wrapped(f"Next: {finding['next']}:", "  "), printable(f"    {finding['command']}")]


def _queue(queue: JSON) -> Iterator[str]:
    state = figures.condition(queue).upper()
    yield from wrapped(f"{queue['name']}{f' ({state})' if state else ''}: {figures.counts(queue)}")
    for text in filter(None, (figures.hold_text(queue), *figures.timetable_texts(queue))):
        yield from wrapped(text, "  ")
    rows = [
        [_cut(each.resource, _RESOURCE), _bar(each.share), each.percent.rjust(4), each.text]
        for each in figures.usages(queue)
    ]
    yield from _indented(table(rows[0], rows[1:]) if rows else [])
    for text in filter(None, (figures.sharing(queue), figures.not_understood(queue), *figures.preemption_texts(queue))):
        yield from wrapped(text, "  ")
    if holders := queue.get("holders"):
        rows = [
            [_cut(each["id"], _NAME), _cut(each["submitter"] or "-", _SUBMITTER), f"{each['share']:5.0%}"]
            for each in holders
        ]
        header = [f"Top holders (of {queue['holder_count']})", "submitter", "share"]
        yield from ["", *_indented(table(header, rows))]
    if first := queue.get("next"):
        rows = [
            [_cut(figures.work_name(each), _NAME - 2), str(each["position"] or "-"), figures.start_text(each)]
            for each in first
        ]
        yield from ["", *_indented(table(["Next in line", "position", "starts in"], rows))]
        yield from wrapped(first[0]["starts_in"]["basis"], "  ")
    if oldest := queue.get("oldest"):
        rows = [[_cut(figures.work_name(each), _NAME - 2), duration(each["seconds"]), each["cause"]] for each in oldest]
        yield from ["", *_indented(table(["Oldest waits", "for", "cause"], rows))]
        rows = [[cause, str(count).rjust(5)] for cause, count in queue["causes"].items()]
        yield from ["", *_indented(table(["Waiting, by cause", "count"], rows))]


def _jobs(report: JSON) -> Iterator[str]:
    if report["jobs"] == []:
        yield from ["", f"{report['deployment']} has no such job."]
    for job in report["jobs"] or ():
        yield from ["", *_explained(f"{job['id']} ({report['deployment']})", job, "")]
        waiting = [service for service in job["services"] if service["status"] != "running"]
        if job["services"]:
            yield f"  {len(job['services']) - len(waiting)} of {len(job['services'])} sandbox services run."
        # Hundreds of services wait for the same reason.
        for service in {each["summary"]: each for each in reversed(waiting)}.values():
            others = sum(each["summary"] == service["summary"] for each in waiting) - 1
            yield from _explained(service["name"] + (f" and {others} more" if others else ""), service, "- ")


def _explained(name: str, job: JSON, bullet: str) -> Iterator[str]:
    admission = job["admission"] or {}
    yield from wrapped(f"{name}: {job['summary']}", bullet)
    if admission.get("why"):
        yield from wrapped(admission["why"], "  ")
        yield from wrapped(figures.forecast_text(admission) or "", "  ")
        yield from _next_step(admission)
    elif job["trouble"]:
        yield from wrapped(job["trouble"], "  ")


def _bar(share: float) -> str:
    filled = min(int(share * _BAR), _BAR)
    if share > 0:
        filled = max(filled, 1)
    return f"[{'#' * filled:.<{_BAR}}]"


def _cut(text: str, width: int) -> str:
    """Shorten a name in the middle, since generated names differ at their ends."""
    head = (width - 2) // 2
    return text if len(text) <= width else f"{text[:head]}..{text[head + 2 - width :]}"


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
