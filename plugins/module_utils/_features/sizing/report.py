"""What a sizing run returns, and prints for people."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from ..._base.objects import JSON
from ..._base.quantity import Quantity
from ..._base.text import SEE_THE_FAILURE, cluster_heading, section, table, wrapped
from .rules.backlog import Backlog
from .rules.cursor import ADMISSION, HOLD, NOT_RUN, PASSED, PREPARE, RESTART, STEPS, UNDER_LOAD, Cursor
from .rules.memory import in_mebibytes, recommended_resources
from .rules.request import SizingRequest

_NEVER_ESTABLISHED = (
    "A maximum backlog. Only this one was tried, and larger Pod specs need more memory.",
    "Budgets. They follow from your nodes and your work.",
    "Capacity for running work. Nothing in the backlog ran.",
    "Capacity for churn. The backlog was created once, and then stood still.",
    "Capacity for GPUs. Nothing asked for one.",
)


def sizing_result(request: SizingRequest, cursor: Cursor) -> JSON:
    if request.clean_up_only:
        return {"steps": cursor.outcomes}
    peak = max((size for step, size in cursor.peaks.items() if step != PREPARE), default=None)
    # A run that broke off under the backlog has not seen the real peak.
    is_whole = not cursor.oom_kills and all(cursor.outcomes.get(step, PASSED) == PASSED for step in UNDER_LOAD)
    is_measured = peak is not None and HOLD in cursor.peaks
    return {
        "backlog": asdict(request.backlog) | {"hold_seconds": request.hold_seconds},
        "version": cursor.version,
        "steps": {step: cursor.outcomes.get(step, NOT_RUN) for step in STEPS},
        "checks": cursor.checks,
        "memory": {
            "peak": None if peak is None else in_mebibytes(peak),
            "peak_by_step": {step: in_mebibytes(size) for step, size in cursor.peaks.items()},
            "limit": cursor.memory_limit,
            "not_measured": None if is_measured else cursor.why_unmeasured,
        },
        "restarts": cursor.restarts,
        "oom_kills": cursor.oom_kills,
        "cold_start": {"webhook_seconds": cursor.webhook_seconds, "admission_seconds": cursor.admission_seconds},
        "recommended_resources": recommended_resources(peak) if peak and is_measured and is_whole else None,
        "not_established": [*_not_established(cursor, is_measured=is_measured), *_NEVER_ESTABLISHED],
    }


def _not_established(cursor: Cursor, *, is_measured: bool) -> Iterator[str]:
    if is_measured:
        yield "A peak between two readings. Memory is sampled, at the pace of the cluster's metrics server."
    else:
        yield "The controller's memory under this backlog."
    if cursor.outcomes.get(ADMISSION) != PASSED:
        yield "That work is admitted under this backlog."
    if cursor.outcomes.get(RESTART) != PASSED:
        yield "Recovery from a restart."


def sizing_lines(result: JSON) -> list[str]:
    """Word the report of the playbook sizing, from the module's result with `failure` and `check_mode`."""
    return [cluster_heading(result.get("cluster")), *_outcome_lines(result)]


def _outcome_lines(result: JSON) -> list[str]:
    if "backlog" not in result:
        return ["SIZING FAILED.", SEE_THE_FAILURE] if result["failure"] else _changes(result)
    backlog = Backlog(*(result["backlog"][key] for key in ("jobs", "pods", "namespaces")))
    peaks = result["memory"]["peak_by_step"]
    rows = [[step, outcome, peaks.get(step, "-")] for step, outcome in result["steps"].items()]
    return [
        *wrapped(f"{'SIZING FAILED' if result['failure'] else 'Sizing'}: {backlog}."),
        "",
        *table(["step", "outcome", "memory"], rows),
        *(["", *_changes(result)] if result["check_mode"] else section("The controller", [*_controller(result)])),
        *(["", SEE_THE_FAILURE] if result["failure"] else []),
        *_recommendation(result),
        *section("Not established", result["not_established"]),
    ]


def _changes(result: JSON) -> list[str]:
    title = "Check mode: nothing was written. A run would" if result["check_mode"] else "Done"
    return section(title, result["changes"])[1:] or ["Nothing of a sizing run is left."]


def _controller(result: JSON) -> Iterator[str]:
    memory, cold_start = result["memory"], result["cold_start"]
    if memory["not_measured"] or not memory["peak"]:
        yield f"Memory: not measured. {memory['not_measured'] or ''}"
    else:
        yield f"Memory: it peaked at {memory['peak']}, and its limit is {memory['limit'] or 'unset'}."
    yield f"Restarts that were not asked for: {result['restarts']}, of which {result['oom_kills']} for lack of memory."
    if cold_start["admission_seconds"] is not None:
        yield (
            f"Cold start: its webhook answered after {cold_start['webhook_seconds']:g} s, "
            f"and it admitted work after {cold_start['admission_seconds']:g} s."
        )


def _recommendation(result: JSON) -> list[str]:
    resources, limit = result["recommended_resources"], result["memory"]["limit"]
    if resources is None:
        return []
    is_short = limit is not None and Quantity.parse(limit) < Quantity.parse(resources["limits"]["memory"])
    return [
        "",
        "RAISE THE LIMIT. This backlog wants:" if is_short else "The limit is enough. This backlog wants at least:",
        "  kueue_controller_resources:",
        *(f"    {part}: {{memory: {amounts['memory']}}}" for part, amounts in resources.items()),
    ]
