"""What the recover playbook prints."""

from __future__ import annotations

from ..._base.objects import JSON
from ..._base.text import cluster_heading, section, wrapped


def recovery_lines(result: JSON, memory: str, check_mode: bool) -> list[str]:
    lines = [cluster_heading(result["cluster"])]
    lines += wrapped(f"The controller was down: {result['cause']}." if result["cause"] else "The controller was up.")
    if check_mode:
        return [*lines, *section("Would", result["changes"])]
    lines += ["It is up now, and its webhook answers."] if result["cause"] or result["changed"] else []
    if memory:
        lines += wrapped(f"Rollouts keep its limit of {memory} until kueue_controller_resources asks for as much.")
    return lines
