"""What the drain playbook prints."""

from __future__ import annotations

from ..._base.objects import JSON
from ..._base.text import findings_section, wrapped


def drain_lines(result: JSON, _deployment: str) -> list[str]:
    if "findings" not in result:
        return ["NOT DRAINED, as far as is known.", "", *wrapped(result["failure"])]
    if result["drained"]:
        return ["DRAINED. No managed work is left.", *findings_section("Note", result["findings"])]
    waited = "The wait was not run." if result["check_mode"] else "Nothing was cancelled."
    return [f"NOT DRAINED: {result['remaining_count']} left. {waited}", *findings_section("Why", result["findings"])]
