"""A replay as tables for a terminal, with the scenarios of each queue one below the other."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ...._base.errors import printable
from ...._base.objects import JSON
from ...._base.text import cluster_heading, section, table, wrapped
from . import figures


def replay_lines(hosts: Mapping[str, JSON]) -> list[str]:
    """Word the replay of each host that has queues."""
    outcomes = {host: each["replay"] for host, each in hosts.items() if "report" in each["replay"]}
    return [line for host, outcome in outcomes.items() for line in ("", *_lines(host, outcome))][1:]


def _lines(host: str, outcome: JSON) -> Iterator[str]:
    report = outcome["report"]
    if outcome.get("cluster"):
        yield cluster_heading(outcome["cluster"])
    yield from wrapped(f"Replay for {host}")
    yield from wrapped(figures.about_trace(report["trace"]))
    if queues := figures.by_queue(report):
        resources = {queue: figures.fullest_resource(scenarios) for queue, scenarios in queues.items()}
        yield from _table(queues, figures.WAIT_COLUMNS, lambda _queue, each: figures.wait_cells(each))
        yield from _table(queues, figures.USE_COLUMNS, lambda queue, each: figures.use_cells(each, resources[queue]))
    yield from section("Work that never starts, or is stopped", [*figures.stopped_texts(report)])
    yield from section("Left out", figures.left_out_texts(report))
    if target := report["target"]:
        yield ""
        yield from (line for text in figures.target_texts(target) for line in wrapped(text))
        yield from map(printable, figures.target_yaml(target).splitlines())
    files = [f"Written: {path}" for path in outcome["written"]]
    if saved := report["saved"]:
        files.append(f"New jobs for {saved['path']}: {saved['added']}")
    yield from map(printable, ["", *files] if files else ())


def _table(
    queues: dict[str, dict[str, JSON]], columns: tuple[str, ...], cells: Callable[[str, JSON], list[str]]
) -> list[str]:
    rows = [
        ["" if place else queue, scenario, *cells(queue, each)]
        for queue, scenarios in queues.items()
        for place, (scenario, each) in enumerate(scenarios.items())
    ]
    return ["", *table(("QUEUE", "SCENARIO", *columns), rows)]
