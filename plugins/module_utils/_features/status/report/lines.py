"""The status for a terminal of 80 columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from operator import not_

from ...._base.errors import printable, some_of
from ...._base.forecast_text import forecast_text, start_text
from ...._base.objects import JSON, grouped
from ...._base.text import SEE_THE_FAILURE, by_cluster, cluster_heading, duration, section, table, wrapped
from . import attention, changes, figures

_BAR = 20
_NAME = 34
_RESOURCE = 17
_SUBMITTER = 16
_CHANGE_DETAILS = 4
_CHANGED_FIELD = 140
_WORD = 64
_JOBS_IN_FULL = 20
_MOST_ROWS = 25
_QUEUE = 22


def status_lines(
    reports: Sequence[JSON], in_full: Collection[str] = (), unread: Sequence[str] = (), index: str | None = None
) -> list[str]:
    """The lines of the status report. Deployments that share a cluster share its queues, which are shown once.

    `in_full` names the only queues to show, `unread` the hosts that have no report, and `index` the fleet's page.
    """
    lines: list[str] = []
    for sharing in by_cluster(reports):
        known = [each for each in sharing if each["admission_enabled"] is not None]
        toggles = ", ".join(f"{each['deployment']} {figures.toggle(each)}" for each in known)
        lines += ["", cluster_heading(sharing[0]["cluster"])]
        lines += [*(wrapped(f"Admission: {toggles}.") if known else []), *_cluster(sharing[0], in_full)]
        lines += _changes(sharing[0])
        for report in sharing:
            lines += _jobs(report)
        lines += section(
            "Not seen with these credentials", sorted({name for each in sharing for name in each["unseen"]})
        )
        lines += section("Written", [path for report in sharing for path in report["files"]])
    if unread:
        lines += ["", *wrapped(f"NOT READ: {some_of(unread)}. {SEE_THE_FAILURE}")]
    if index:
        lines += ["", printable(f"The index of all hosts: {index}")]
    return [*dropwhile(not_, lines)]


def _cluster(report: JSON, in_full: Collection[str]) -> Iterator[str]:
    if not (report["queues"] or report["missing_queues"] or report["unseen"]):
        yield "This cluster has no queues: the install stage has not passed."
    if fault := report.get("controller_fault"):
        yield from wrapped(f"KUEUE IS DOWN: {fault}. The bars and counts are the last that it wrote.")
    if in_full:
        chosen = [queue for queue in report["queues"] if queue["name"] in in_full or queue["partition"] in in_full]
        if unknown := sorted({*in_full} - {queue[key] for queue in chosen for key in ("name", "partition")}):
            yield from wrapped(f"This cluster has no queue {some_of(unknown)}.")
        report = report | {"queues": chosen, "unqueued": {}}
    if attention.is_crowded(report) and not in_full:
        yield from _queue_table(report["queues"])
    else:
        yield from (line for queue in report["queues"] for line in ("", *_queue(queue)))
    yield from section("Exempt services, outside the quota", figures.exempt_texts(report))
    yield from section("Also running outside any quota", figures.outside_texts(report))
    missing = figures.missing_texts(report)
    first, rest = attention.first_faults(report)
    faults = [*(line for each in first for line in _fault(each)), *wrapped(rest or "", "- ")]
    if missing or faults:
        yield from ["", "Needs attention:", *(line for text in missing for line in wrapped(text, "- ")), *faults]


def _queue_table(queues: Sequence[JSON]) -> Iterator[str]:
    """One line for each of the queues that need a look most."""

    def row(queue: JSON) -> list[str]:
        use = figures.fullest(queue)
        fullest = f"{use.percent:>4} {_cut(use.resource, _QUEUE)}" if use and use.share else ""
        counts = (str(queue[key]).rjust(len(word)) for key, word in (("admitted", "admitted"), ("pending", "waiting")))
        return [_cut(queue["name"], _QUEUE - 2), *counts, figures.condition(queue).upper() or fullest]

    yield from ["", *wrapped(attention.queues_summary(queues)), ""]
    yield from table(["queue", "admitted", "waiting", "fullest"], map(row, attention.by_need(queues)[:_MOST_ROWS]))
    rest = f"And {len(queues) - _MOST_ROWS} more. " if len(queues) > _MOST_ROWS else ""
    yield from wrapped(f"{rest}To see some in full, name them in kueue_status_queues.")
    yield from section("Windows and allowances", figures.timetable_overview(queues))


def _quota_lines(queue: JSON) -> Iterator[str]:
    """The bars, under the name of each flavor if there are several. One table aligns them all."""
    by_flavor = figures.usages_by_flavor(queue)
    rows = [
        [_cut(each.resource, _RESOURCE), _bar(each.share), each.percent.rjust(4), each.text]
        for usages in by_flavor.values()
        for each in usages
    ]
    bars = iter(table(rows[0], rows[1:]) if rows else [])
    for flavor, usages in by_flavor.items():
        yield from wrapped(flavor and f"In {flavor}:", "  ")
        yield from _indented([*islice(bars, len(usages))])


def _changes(report: JSON) -> Iterator[str]:
    """The latest changes. They are left out of an answer about some jobs, which they would bury."""
    if report.get("changes") and report["jobs"] is None:
        yield from ["", "Latest changes:"]
        for entry in report["changes"]:
            yield from wrapped(changes.headline(entry), "- ")
            for text in changes.details(entry, _CHANGE_DETAILS, _CHANGED_FIELD):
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
    yield from _quota_lines(queue)
    for text in filter(None, (figures.sharing(queue), figures.not_understood(queue), *figures.preemption_texts(queue))):
        yield from wrapped(text, "  ")
    if holders := queue.get("holders"):
        rows = [
            [_cut(each["id"], _NAME), _cut(each["submitter"] or "-", _SUBMITTER), f"{each['share']:5.0%}"]
            for each in holders
        ]
        header = [f"Top holders (of {queue['holder_count']})", "submitter", "share"]
        yield from ["", *_indented(table(header, rows))]
    if users := queue.get("users"):
        rows = [
            [
                _cut(each["user"] or "-", _NAME - 2),
                f"{each['reserving']:8}",
                f"{each['waiting']:7}",
                f"{each['share']:5.0%}",
            ]
            for each in users
        ]
        yield from ["", *_indented(table([f"Users (of {queue['user_count']})", "admitted", "waiting", "share"], rows))]
    if first := queue.get("next"):
        rows = [
            [_cut(figures.work_name(each), _NAME - 2), str(each["position"] or "-"), start_text(each)] for each in first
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
    for job, *alike in _like_jobs(report["jobs"] or ()):
        more = f" and {len(alike)} more" if alike else ""
        yield from ["", *_explained(f"{job['id']}{more} ({report['deployment']})", job, "")]
        waiting = [service for service in job["services"] if service["status"] != "running"]
        if job["services"]:
            yield f"  {len(job['services']) - len(waiting)} of {len(job['services'])} sandbox services run."
        # Hundreds of services wait for the same reason.
        for service in {each["summary"]: each for each in reversed(waiting)}.values():
            others = sum(each["summary"] == service["summary"] for each in waiting) - 1
            yield from _explained(service["name"] + (f" and {others} more" if others else ""), service, "- ")


def _like_jobs(jobs: Sequence[JSON]) -> Iterable[list[JSON]]:
    """Group the jobs that are told together. One user can have hundreds that wait for the same reason."""
    if len(jobs) <= _JOBS_IN_FULL:
        return ([job] for job in jobs)
    return grouped(jobs, lambda job: (job["summary"], job["trouble"]) if "/" in job["id"] else job["id"]).values()


def _explained(name: str, job: JSON, bullet: str) -> Iterator[str]:
    admission = job["admission"] or {}
    yield from wrapped(f"{name}: {job['summary']}", bullet)
    if admission.get("why"):
        yield from wrapped(admission["why"], "  ")
        yield from wrapped(forecast_text(admission) or "", "  ")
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
