"""What the survey playbook prints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.errors import first_few, printable, some_of
from ..._base.objects import JSON, grouped
from ..._base.text import amounts_text, cluster_heading, section, wrapped
from ..._inventory.declared import budgets_by_flavor
from .rules.found import NO_QUEUES, OUR_QUEUES, THEIR_QUEUES

_FOUND = {
    NO_QUEUES: "The cluster has no queues, so the draft proposes one.",
    THEIR_QUEUES: "The draft adopts the cluster's queues as they are.",
    OUR_QUEUES: "This collection manages the cluster. The draft has its queues as they are.",
}


def survey_lines(reports: Mapping[str, JSON]) -> list[str]:
    """Lay out the report of each host, and warn of hosts that are one cluster."""
    lines = [line for host, report in reports.items() for line in ("", *_host_lines(host, report))]
    for hosts in grouped(reports, lambda host: reports[host]["cluster_id"]).values():
        if hosts[1:]:
            lines += ["", *wrapped(f"{some_of(hosts)} are one cluster, which has one owner. Use one of their drafts.")]
    return lines[1:]


def _host_lines(host: str, report: JSON) -> Iterator[str]:
    yield cluster_heading(report["cluster"])
    yield from wrapped(f"{host}: {_FOUND[report['found']]}")
    for budget in first_few([f"{name}: {amounts_text(budget)}" for name, budget in budgets_by_flavor(report)]):
        yield from wrapped(budget, "- ")
    yield from wrapped(f"Namespaces: {some_of([each['name'] for each in report['namespaces']]) or 'none'}.")
    yield f"Shapes: {sum(report['shapes'].values())}."
    if report["broken_promises"]:
        yield from wrapped(
            f"The draft accepts these broken promises of that Kueue: {', '.join(report['broken_promises'])}."
        )
    yield from section("Left out", first_few(report["left_out"]))
    yield from section("Before the rollout", report["cautions"])
    yield ""
    if not report["written"]:
        yield printable(f"Check mode: {report['path']} was not written.")
        return
    yield printable(f"Read the draft: {report['path']}")
    if report["admission_enabled"]:
        yield "It leaves kueue_acknowledge_limits for you to set."
    yield printable(f"Next: {report['command']}")
