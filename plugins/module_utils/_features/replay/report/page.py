"""A replay as one HTML page that needs no network and no script, with plots of each queue's waits and use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ...._base.objects import JSON
from ...._base.pages import STYLE, Markup, page_opening, tag
from ..rules.figures import POINTS, Period, Replayed
from ..rules.history import date_of
from . import figures

# These can be told apart with any kind of colour blindness, on a light page and on a dark one.
_COLOURS = ("var(--use)", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "var(--quiet)")
_WIDTH, _HEIGHT = 1000, 100
_STYLE = (
    STYLE
    + "".join(f".s{number} {{ color: {colour}; }}\n" for number, colour in enumerate(_COLOURS))
    + """
.queues { grid-template-columns: repeat(auto-fit, minmax(min(620px, 100%), 1fr)); }
.queues section { overflow-x: auto; }
.queues table { margin-top: 8px; }
.queues th { white-space: normal; vertical-align: bottom; }
.queues td { min-width: 0; white-space: nowrap; }
.plot { height: 110px; background: none; border-bottom: 1px solid var(--quiet); border-radius: 0; overflow: visible; }
.plot path { fill: none; stroke: currentColor; stroke-width: 1.5; stroke-linecap: round; stroke-linejoin: round;
  vector-effect: non-scaling-stroke; }
.plot .quota { stroke-dasharray: 3 5; stroke-width: 1; }
.plot .top { color: var(--line); }
.axis { display: flex; justify-content: space-between; font-size: 12px; color: var(--quiet); }
body > section { margin-top: 16px; }
pre { margin: 8px 0 0; overflow-x: auto; user-select: all; }
"""
)


class _Line(NamedTuple):
    """One curve of a plot. Its values are spread over its own scenario's period."""

    title: str
    classes: str
    period: Period
    values: Sequence[float | None]


def replay_page(report: JSON, replays: Mapping[str, Replayed]) -> Iterator[str]:
    """Write the HTML page in pieces."""
    title = "Kueue replay"
    yield page_opening(title, style=_STYLE)
    yield tag("header", tag("h1", title), tag("p", figures.about_trace(report["trace"])))
    yield from (tag("p", text, class_="alert") for text in figures.stopped_texts(report))
    if target := report["target"]:
        texts = (tag("p", text) for text in figures.target_texts(target))
        yield tag("section", tag("h2", "Quotas for the target"), *texts, tag("pre", figures.target_yaml(target)))
    has_dates = report["trace"]["first_submitted"] is not None
    queues = (_queue(*each, replays, has_dates=has_dates) for each in figures.by_queue(report).items())
    yield tag("div", *queues, class_="queues")
    yield tag("section", tag("h2", "Left out"), *(tag("p", text) for text in figures.left_out_texts(report)))
    yield "</body></html>\n"


def _queue(name: str, scenarios: dict[str, JSON], replays: Mapping[str, Replayed], *, has_dates: bool) -> Markup:
    resource = figures.fullest_resource(scenarios)
    colours = {scenario: f"s{number % len(_COLOURS)}" for number, scenario in enumerate(replays)}
    columns = ("Scenario", *map(str.capitalize, (*figures.WAIT_COLUMNS, *figures.USE_COLUMNS)))
    rows, waits, use = [], [], []
    for scenario, each in scenarios.items():
        colour, period, curves = colours[scenario], replays[scenario].period, replays[scenario].curves[name]
        cells = (tag("td", cell) for cell in (*figures.wait_cells(each), *figures.use_cells(each, resource)))
        rows.append(tag("tr", tag("td", tag("span", "\N{BLACK SQUARE} ", class_=colour), scenario), *cells))
        waits.append(_Line(scenario, colour, period, curves.waits))
        use.append(_Line(scenario, colour, period, curves.used.get(resource, ())))
        use.append(_Line(f"Quota in {scenario}", f"{colour} quota", period, curves.quota.get(resource, ())))
    header = tag("tr", *(tag("th", column, scope="col") for column in columns))
    whole = max(each.period for each in replays.values())
    plot = partial(_plot, whole, has_dates=has_dates)
    return tag(
        "section",
        tag("h2", name),
        tag("table", tag("thead", header), tag("tbody", *rows)),
        plot("Wait of nine in ten jobs, by when they were submitted", waits, figures.length),
        plot(f"Use of {resource}, with the quota dashed", use, partial(figures.amount, resource)),
    )


def _plot(whole: Period, title: str, lines: list[_Line], word: Callable[[float], str], *, has_dates: bool) -> Markup:
    top = max((value for line in lines for value in line.values if value), default=1)
    paths = (tag("path", tag("title", each.title), d=_path(each, whole, top), class_=each.classes) for each in lines)
    moments = (whole.start + (whole.end - whole.start) * half / 2 for half in range(3))
    labels = (date_of(each) if has_dates else figures.length(each - whole.start) for each in moments)
    drawing = tag(
        "svg",
        tag("path", d=f"M0 0H{_WIDTH}", class_="top"),
        *paths,
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=title,
        class_="plot",
    )
    axis = tag("div", *(tag("span", label) for label in labels), class_="axis")
    return tag("figure", tag("figcaption", title), tag("div", word(top), class_="axis"), drawing, axis)


def _path(line: _Line, whole: Period, top: float) -> str:
    """Draw the points that have a value. The first is drawn twice, so that one alone shows as a dot."""
    step = _WIDTH / POINTS * line.period.step / whole.step
    points = [
        f"{(point + 0.5) * step:.1f} {_HEIGHT * (1 - value / top):.1f}"
        for point, value in enumerate(line.values)
        if value is not None
    ]
    return f"M{points[0]}L{' '.join(points)}" if points else ""
