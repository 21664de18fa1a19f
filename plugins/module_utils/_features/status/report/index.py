"""The index of a fleet: one HTML page with a card for each cluster, which leads to the pages of its hosts."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from ...._base.amounts import as_strings, read_amounts, total
from ...._base.errors import some_of
from ...._base.objects import JSON, grouped
from ...._base.pages import Markup, page_opening, tag
from ...._base.text import cluster_heading
from . import attention, figures
from .charts import charts, quota_bars
from .page_assets import STYLE

_MOST_FLAVORS = 6


@dataclass(frozen=True)
class HostStatus:
    """The status of one host that answered."""

    name: str
    report: JSON
    page: Path | None


def fleet_index(hosts: Sequence[HostStatus], unread: Mapping[str, str], folder: Path, read_at: str) -> str:
    """Write the page that goes into a folder. `unread` says of each host that has no status why that is."""
    sharing = grouped(hosts, lambda host: host.report["cluster_id"] or host.name).values()
    clusters = sorted(sharing, key=lambda each: attention.cluster_need(each[0].report), reverse=True)
    needy = sum(any(attention.concerns(each[0].report)) for each in clusters)
    summary = [f"Hosts that could not be read: {len(unread)}."] if unread else []
    summary += [f"Clusters that need attention: {needy} of {len(clusters)}."] if clusters else []
    failures = grouped(unread, unread.__getitem__)
    title = "Kueue status: the fleet"
    body = [
        tag("header", tag("h1", title), tag("p", " ".join([*summary, f"Read at {read_at}."]))),
        *(
            tag("p", tag("b", f"Not read: {', '.join(names)}. "), why, class_="alert unread")
            for why, names in failures.items()
        ),
        tag("div", *(_cluster(each, folder) for each in clusters), class_="queues"),
    ]
    return f"{page_opening(title, style=STYLE)}{''.join(body)}</body></html>\n"


def _cluster(hosts: Sequence[HostStatus], folder: Path) -> Markup:
    report, queues = hosts[0].report, hosts[0].report["queues"]
    links = [part for host in hosts for part in (", ", _link(host, folder))][1:]
    toggles = ", ".join(f"{host.report['deployment']} {figures.toggle(host.report)}" for host in hosts)
    longest = sorted((queue for queue in queues if queue["pending"]), key=lambda each: each["pending"], reverse=True)
    lines = some_of([f"{queue['name']} ({queue['pending']})" for queue in longest], 3)
    bars = quota_bars(_as_one_queue(queues))
    return tag(
        "section",
        tag("h2", *links),
        tag("p", f"{cluster_heading(report['cluster'])}. Admission: {toggles}."),
        tag("p", attention.queues_summary(queues) if queues else "It has no queues."),
        *([tag("p", f"Most waiting: {lines}.")] if lines else []),
        *(tag("p", text, class_="alert") for text in attention.concerns(report)),
        *charts(dict(islice(bars.items(), _MOST_FLAVORS))),
        *([tag("p", f"And {len(bars) - _MOST_FLAVORS} more flavors.")] if len(bars) > _MOST_FLAVORS else []),
    )


def _link(host: HostStatus, folder: Path) -> str:
    """The host's name, with a relative link, so that the folder can be copied or served."""
    return tag("a", host.name, href=quote(os.path.relpath(host.page, folder))) if host.page else host.name


def _as_one_queue(queues: Sequence[JSON]) -> JSON:
    """The quota of all queues together, for each flavor."""

    def summed(parts: Sequence[JSON]) -> JSON:
        return {key: as_strings(total(read_amounts(each[key]) for each in parts)) for key in ("budget", "reserved")}

    flavors = grouped((flavor for queue in queues for flavor in queue["flavors"]), lambda flavor: flavor["name"])
    return summed(queues) | {"flavors": [{"name": name} | summed(parts) for name, parts in flavors.items()]}
