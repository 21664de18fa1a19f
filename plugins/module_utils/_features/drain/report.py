"""What the drain playbook prints."""

from __future__ import annotations

from collections.abc import Iterable

from ..._base.objects import JSON
from ..._base.text import SEE_THE_FAILURE, findings_section
from ..._kueue.causes import cause_result
from ..._kueue.cluster_queue import ClusterQueue
from ..._live.work.work import Work


def drain_lines(result: JSON, _deployment: str) -> list[str]:
    if "findings" not in result:
        return ["NOT DRAINED, as far as is known.", SEE_THE_FAILURE]
    if result["drained"]:
        backlog = result.get("backlog_count")
        headline = (
            f"IDLE. Nothing runs or can start. Waiting: {backlog}." if backlog else "DRAINED. No managed work is left."
        )
        return [headline, *findings_section("Note", result["findings"])]
    waited = "The wait was not run." if result["check_mode"] else "Nothing was cancelled."
    return [f"NOT DRAINED: {result['remaining_count']} left. {waited}", *findings_section("Why", result["findings"])]


def progress_line(left: int, running: int | None, queues: Iterable[ClusterQueue]) -> str:
    """One line on what is left. `running` is None if only some of the work was looked at."""

    def counted(queue: ClusterQueue) -> str:
        pending, reserving, admitted = queue.counts
        counts = f"{admitted} running" if queue.miscounts else f"{pending} waiting, {reserving} running"
        return f"{queue.name}{' (held)' if queue.stop_policy else ''} {counts}"

    of_work = f"Up to {left} left." if running is None else f"{left} left, {running} running."
    return f"{of_work} Queues: {of_queues}." if (of_queues := "; ".join(map(counted, queues))) else of_work


def remaining_result(work: Work) -> JSON:
    kind, name = work.job.source
    return {
        "kind": kind,
        "namespace": work.job.namespace,
        "name": name,
        "state": work.state,
        "cause": cause_result(work.finding)["cause"],
        "service": work.is_service,
        "queue": work.cluster_queue,
        "deployments": [*work.namespace.deployments],
        "job_id": work.namespace.job_id,
        "created": work.job.created,
    }
