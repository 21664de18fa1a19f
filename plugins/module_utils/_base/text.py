"""Lay text out for a terminal of 80 columns, with amounts and durations rounded for people."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from .amounts import is_bytes
from .errors import printable, some_of
from .objects import JSON, grouped
from .quantity import Quantity

# Ansible indents each line by eight, and adds quotes and a comma.
_WIDTH = 68
# For a report after a failed task, whose message Ansible has just printed.
SEE_THE_FAILURE = "The error above says why, and what to do."


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    all_rows = [[*map(printable, row)] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*all_rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in all_rows]


def cluster_heading(cluster: str | None) -> str:
    """The first line of every report. `cluster` is what a task's result has under that key."""
    return printable(f"Cluster: {cluster or 'none was reached'}")


def cluster_headings(clusters: Mapping[str, str | None]) -> list[str]:
    """The first lines of a report on several hosts. `clusters` are by host, and several are told with their hosts."""
    sharing = grouped(clusters, clusters.__getitem__)
    if len(sharing) == 1:
        return [*map(cluster_heading, sharing)]
    return [f"{cluster_heading(cluster)}, for {printable(some_of(hosts))}" for cluster, hosts in sharing.items()]


def findings_section(title: str, findings: list[JSON]) -> list[str]:
    """Lay out findings as a section of a report. The next step stays on one line, so that its command can be copied."""
    lines = [line for each in findings for line in (*wrapped(each["what"], "- "), printable(f"  Next: {each['next']}"))]
    return ["", f"{title}:", *lines] if lines else []


def section(title: str, items: Sequence[str]) -> list[str]:
    return ["", f"{title}:", *(line for item in items for line in wrapped(item, "- "))] if items else []


def wrapped(text: str, bullet: str = "") -> list[str]:
    """Wrap text to the width of a report. Names and flags stay whole, so that they can be copied."""
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def abridged(text: str, longest: int) -> str:
    """Cut text to a length, and end it with dots if that leaves something out."""
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


_BYTE_UNITS = (("Pi", 2**50), ("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


def amount_text(resource: str, quantity: str) -> str:
    value = float(Quantity.parse(quantity).value)
    unit, size = next((pair for pair in _BYTE_UNITS if is_bytes(resource) and value >= pair[1]), ("", 1))
    return f"{value / size:.{1 if unit else 3}f}".rstrip("0").rstrip(".") + unit


def amounts_text(requests: Mapping[str, str | Quantity], space: str = " ") -> str:
    """Word amounts of resources as a list. `space` stands between each number and its resource."""
    return ", ".join(amount_text(name, str(amount)) + space + name for name, amount in requests.items()) or "nothing"


def duration(seconds: int) -> str:
    minutes, hours, days = seconds // 60, seconds // 3600, seconds // 86400
    if days:
        return f"{days}d {hours % 24}h"
    if hours:
        return f"{hours}h {minutes % 60}m"
    return f"{minutes}m" if minutes else f"{seconds}s"


def by_cluster(reports: Sequence[JSON]) -> list[list[JSON]]:
    return [*grouped(reports, lambda report: report["cluster_id"]).values()]
