"""The bars of a cluster's page and of the fleet's index."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...._base.objects import JSON
from ...._base.pages import Markup, tag
from . import figures

_NEARLY_FULL = 0.9


def charts(bars: Mapping[str, list[Markup]]) -> Iterator[Markup]:
    """A figure for each title that has bars."""
    return (tag("figure", tag("figcaption", title), *each) for title, each in bars.items() if each)


def quota_bars(queue: JSON) -> dict[str, list[Markup]]:
    """The bars of the reserved quota, by the title of each flavor's chart."""

    def of(usage: figures.Usage) -> Markup:
        tone = "full" if usage.share >= _NEARLY_FULL else ""
        return share_bar(usage.resource, usage.share, f"{usage.text} ({usage.percent})", tone)

    by_flavor = figures.usages_by_flavor(queue)
    return {f"Quota reserved{flavor and f' in {flavor}'}": [*map(of, each)] for flavor, each in by_flavor.items()}


def share_bar(label: str, share: float, text: str, tone: str = "") -> Markup:
    fill = tag("rect", width=f"{min(share, 1):.1%}", height="100%", class_=tone)
    return tag(
        "div",
        tag("span", label, title=label),
        tag("svg", fill, aria_hidden="true"),
        tag("span", text, title=text),
        class_="bar",
    )
