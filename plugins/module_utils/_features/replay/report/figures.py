"""The figures of a replay in words and table cells, for the terminal and the page alike."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ...._base.amounts import is_bytes
from ...._base.errors import some_of
from ...._base.libraries import yaml
from ...._base.objects import JSON, grouped
from ...._base.text import duration

WAIT_COLUMNS = ("JOBS", "MEAN WAIT", "90% WITHIN", "NEVER")
USE_COLUMNS = ("RESOURCE", "OF QUOTA", "BORROWED", "PREEMPTED", "HOURS LOST")


def about_trace(trace: JSON) -> str:
    if not trace["jobs"]:
        return (
            f"{trace['source']}: there are no jobs to replay. kueue_replay_trace takes a file of jobs from any source."
        )
    dates = f", from {trace['first_submitted']} to {trace['last_submitted']}" if trace["first_submitted"] else ""
    return f"{trace['source']}: {trace['jobs']:,} jobs, submitted within {length(trace['seconds'])}{dates}."


def by_queue(report: JSON) -> dict[str, dict[str, JSON]]:
    """Turn the figures round: for each queue that has jobs in some scenario, those of each scenario."""
    found: dict[str, dict[str, JSON]] = {}
    for scenario, result in report["scenarios"].items():
        for queue, figures in result["queues"].items():
            found.setdefault(queue, {})[scenario] = figures
    return {queue: each for queue, each in found.items() if any(figures["jobs"] for figures in each.values())}


def fullest_resource(scenarios: dict[str, JSON]) -> str:
    """Choose the resource that says most about a queue: the one of whose quota most is used in its first scenario."""
    resources: JSON = next(figures for figures in scenarios.values() if figures["jobs"])["resources"]

    def fullness(name: str) -> float:
        share = resources[name]["quota_used"]
        return float("inf") if share is None and resources[name]["hours"] else share or 0

    return max(resources, key=fullness, default="")


def wait_cells(figures: JSON) -> list[str]:
    waits = map(length, (figures["mean_wait_seconds"], figures["p90_wait_seconds"]))
    return [str(figures["jobs"]), *waits, str(figures["never_started"])]


def use_cells(figures: JSON, resource: str) -> list[str]:
    """Word the use of one resource. What is borrowed is a part of what is used."""
    use = figures["resources"].get(resource) or {"quota_used": None, "hours": 0}
    share = "-" if use["quota_used"] is None else f"{use['quota_used']:.0%}"
    borrowed = f"{use['borrowed_hours'] / use['hours']:.0%}" if use["hours"] else "-"
    return [resource.rpartition("/")[2], share, borrowed, str(figures["preempted"]), f"{figures['hours_lost']:.1f}"]


def length(seconds: float | None) -> str:
    return "-" if seconds is None else duration(round(seconds))


def amount(resource: str, value: float) -> str:
    return f"{value / 2**30:,.0f}Gi" if is_bytes(resource) else f"{value:,.1f}".removesuffix(".0")


def stopped_texts(report: JSON) -> Iterator[str]:
    """Say which work never starts or is stopped, and why. What is so in several scenarios is said once."""
    said = [
        (scenario, f"{queue}, {text}")
        for queue, scenarios in by_queue(report).items()
        for scenario, figures in scenarios.items()
        for text in _stopped(figures)
    ]
    return _once_each(said, report)


def left_out_texts(report: JSON) -> list[str]:
    said = [(scenario, text) for scenario, result in report["scenarios"].items() for text in result["left_out"]]
    return [*_once_each(said, report), *report["left_out"]]


def target_texts(target: JSON) -> Iterator[str]:
    wait = length(target["wait_seconds"])
    if target["unreachable"]:
        yield (
            f"No quota was found at which nine in ten jobs of {some_of(target['unreachable'])} start within {wait}, so "
            "theirs is unchanged. Look at windows, limits and flavors there."
        )
    if target["not_sized"]:
        yield f"The quota of {some_of(target['not_sized'])} is in kueue_manifests, and was not sized."
    others = "other " if target["unreachable"] or target["not_sized"] else ""
    yield f"With these quotas, nine in ten jobs of each {others}queue start within {wait}:"


def target_yaml(target: JSON) -> str:
    # In a filter the result is made of Ansible's own types, which PyYAML does not write.
    queues = json.loads(json.dumps(target["kueue_queues"]))
    return str(yaml().safe_dump({"kueue_queues": queues}, sort_keys=False))


def _stopped(figures: JSON) -> Iterator[str]:
    for each in figures["why_never"]:
        yield f"{each['jobs']} never started, such as {some_of(each['examples'][:2])}: {each['why']}"
    if figures["past_max_run_time"]:
        yield f"{figures['past_max_run_time']} stopped at max_run_time."


def _once_each(said: list[tuple[str, str]], report: JSON) -> Iterator[str]:
    for text, alike in grouped(said, lambda each: each[1]).items():
        is_everywhere = len(alike) == len(report["scenarios"])
        yield text if is_everywhere else f"In {some_of([scenario for scenario, _text in alike])}: {text}"
