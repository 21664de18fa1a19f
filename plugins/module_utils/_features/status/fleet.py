"""Write the index of a fleet, from the results of the status role's tasks on each host."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..._base.files import output_paths, replace_file
from ..._base.objects import JSON, dig, now
from .report.index import HostStatus, fleet_index

_NO_REASON = "It failed before its cluster was asked. The playbook's output says why."


def write_index(results: Mapping[str, JSON], name: str, *, write: bool) -> str | None:
    """Write the index to the file of that name, and return its path if it was written."""
    (path,) = output_paths({"kueue_status_html": name}).values()
    hosts, unread = [], {}
    for host, tasks in results.items():
        if report := dig(tasks, "status", "report"):
            page = tasks["status"].get("page")
            hosts.append(HostStatus(host, report, Path(page) if page else None))
        else:
            failures = (each for each in tasks.values() if dig(each, "failed") or dig(each, "unreachable"))
            unread[host] = str(dig(next(failures, None), "msg", default=_NO_REASON))
    if not write:
        return None
    replace_file(path, fleet_index(hosts, unread, path.parent, now()))
    return str(path)
