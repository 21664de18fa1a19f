"""The status as one HTML page that needs no network.

Text from the cluster reaches the markup only through `tag`, and the table only as data. The page's security policy
lets nothing run or load but its own script and style.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from ...._base.forecast_text import forecast_text, start_text
from ...._base.objects import JSON
from ...._base.pages import Markup, page_opening, tag
from ...._base.text import amounts_text, cluster_heading, duration
from . import attention, changes, figures
from .charts import charts, quota_bars, share_bar
from .page_assets import SCRIPT, STYLE

_COLUMNS = (
    *("Work", "Kind", "Queue", "Submitter", "State", "Priority", "For", "Position", "Starts in"),
    *("Requests", "Cause", "Why, and what next"),
)
_CHANGE_DETAILS = 100
_compact = json.JSONEncoder(separators=(",", ":")).encode


def status_page(report: JSON, work: Iterable[JSON]) -> Iterator[str]:
    """Write the HTML page in pieces, since the data of a large backlog is most of it."""
    title = f"Kueue status: {report['deployment']}"
    subtitle = (
        f"{cluster_heading(report['cluster'])}. Admission is {figures.toggle(report)}. Read at {report['read_at']}."
    )
    body = [
        tag("header", tag("h1", title), tag("p", subtitle)),
        *_alerts(report),
        *_queues(report),
        *(tag("p", f"Exempt services, outside the quota, in {text}") for text in figures.exempt_texts(report)),
        *(tag("p", f"Outside any quota: {text}") for text in figures.outside_texts(report)),
        *([_changes_section(report["changes"])] if report.get("changes") else []),
        _work_section(),
    ]
    yield f'{page_opening(title, style=STYLE, script=SCRIPT)}{"".join(body)}<script type="application/json" id="data">'
    # No "<" is left, so nothing in the data can end its element.
    yield from (piece.replace("<", "\\u003c") for piece in _as_data(work))
    yield f"</script>{tag('script', Markup(SCRIPT))}</body></html>\n"


def _alerts(report: JSON) -> Iterable[Markup]:
    if fault := report.get("controller_fault"):
        yield tag("p", f"Kueue is down: {fault}. The bars and counts are the last that it wrote.", class_="alert")
    yield from (tag("p", text, class_="alert") for text in figures.missing_texts(report))
    first, rest = attention.first_faults(report)
    for each in first:
        command = [": ", tag("code", each["command"])] if each["command"] else ["."]
        yield tag("p", figures.fault_text(each), " ", tag("b", "Next: "), each["next"], *command, class_="alert")
    if rest:
        yield tag("p", rest, class_="alert")


def _queues(report: JSON) -> Iterator[Markup]:
    """A card for each queue. Of many, those that need a look come first, and the others are folded."""
    if not attention.is_crowded(report):
        yield tag("div", *map(_queue, report["queues"]), class_="queues")
        return

    def folded(queue: JSON) -> Markup:
        state = figures.condition(queue)
        summary = f"{queue['name']}{state and f' ({state})'}: {figures.counts(queue)}"
        return tag("details", tag("summary", summary), _queue(queue))

    in_order = attention.by_need(report["queues"])
    others = sorted(in_order[attention.MOST_IN_FULL :], key=lambda queue: queue["name"])
    yield tag("p", attention.queues_summary(in_order), id="summary")
    yield tag("div", *map(_queue, in_order[: attention.MOST_IN_FULL]), class_="queues")
    yield tag("details", tag("summary", f"The other queues ({len(others)})"), *map(folded, others), id="others")


def _queue(queue: JSON) -> Markup:
    state = figures.condition(queue)
    longest = max((each["seconds"] for each in queue["oldest"]), default=0) or 1
    most = max(queue["causes"].values(), default=1)
    faulty = {fault["cause"] for fault in queue["faults"]}
    first = queue.get("next", [])[:1]
    bars = {
        **quota_bars(queue),
        f"Top holders, of {queue['holder_count']}": [
            share_bar(each["id"], each["share"], amounts_text(each["requests"], "\N{NO-BREAK SPACE}"))
            for each in queue["holders"]
        ],
        f"Users, of {queue.get('user_count')}": [
            share_bar(
                each["user"] or "Nobody's", each["share"], f"{each['reserving']} admitted, {each['waiting']} waiting"
            )
            for each in queue.get("users", ())
        ],
        "Oldest waits": [
            share_bar(
                figures.work_name(each),
                each["seconds"] / longest,
                duration(each["seconds"]),
                _tone(is_fault=each["fault"]),
            )
            for each in queue["oldest"]
        ],
        "Waiting, by cause": [
            share_bar(cause, count / most, str(count), _tone(is_fault=cause in faulty))
            for cause, count in queue["causes"].items()
        ],
    }
    notes = (
        figures.hold_text(queue),
        *figures.timetable_texts(queue),
        figures.sharing(queue),
        figures.not_understood(queue),
    )
    return tag(
        "section",
        tag("h2", queue["name"], *([" ", tag("span", state, class_="fault")] if state else [])),
        tag("p", figures.counts(queue)),
        *(tag("p", text) for text in (*notes, *figures.preemption_texts(queue)) if text),
        *charts(bars),
        *(tag("p", f"Next in line: {figures.work_name(each)}. {forecast_text(each) or ''}") for each in first),
    )


def _tone(*, is_fault: bool) -> str:
    return "fault" if is_fault else "waits"


def _changes_section(entries: list[JSON]) -> Markup:
    def folded(entry: JSON) -> Markup:
        details = (tag("p", text) for text in changes.details(entry, _CHANGE_DETAILS))
        return tag("details", tag("summary", changes.headline(entry)), *details)

    return tag("section", tag("h2", "Latest changes"), *map(folded, entries), id="changes")


def _work_section() -> Markup:
    controls = tag(
        "div",
        tag("h2", "All work"),
        tag("input", id="filter", type="search", placeholder="Filter", aria_label="Filter"),
        tag("span", id="range", role="status"),
        tag("button", "Previous", id="previous"),
        tag("button", "Next", id="next"),
        class_="controls",
    )
    header = tag("tr", *(tag("th", tag("button", column), scope="col") for column in _COLUMNS))
    return tag("section", controls, tag("table", tag("thead", header), tag("tbody", id="rows")), id="work")


def _as_data(work: Iterable[JSON]) -> Iterator[str]:
    """The rows as JSON for the page's script.

    A backlog repeats a few long texts thousands of times, so each text is stored once and rows hold its number.
    """
    texts: dict[str, int] = {}
    requests: dict[str, str] = {}

    def row(entry: JSON) -> list[object]:
        shape = str(entry["requests"])
        requests[shape] = requests.get(shape) or amounts_text(entry["requests"])
        advice = entry["why"] and f"{entry['why']} {figures.next_step(entry)}"
        position, starts_in = entry.get("position"), entry.get("starts_in") or {}
        cells = (
            *(figures.work_name(entry), entry["kind"], entry["cluster_queue"], entry["submitter"], entry["state"]),
            *(entry["priority"], duration(entry["seconds"]), position, position and start_text(entry)),
            *(requests[shape], entry["cause"], advice),
        )
        soonest = starts_in.get("latest") if starts_in.get("expected") is None else starts_in["expected"]
        numbers = [texts.setdefault("" if cell is None else str(cell), len(texts)) for cell in cells]
        return [numbers, entry["priority"] or 0, entry["seconds"], entry["fault"], position, soonest]

    yield '{"rows":['
    yield from _with_commas(map(row, work))
    yield '],"texts":['
    yield from _with_commas(texts)
    yield "]}"


def _with_commas(values: Iterable[object]) -> Iterator[str]:
    for number, value in enumerate(values):
        yield f",{_compact(value)}" if number else _compact(value)
