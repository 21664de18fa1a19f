"""What a pass of the timekeeper prints."""

from __future__ import annotations

from ..._base.objects import JSON
from ..._base.text import SEE_THE_FAILURE, wrapped


def timekeeper_lines(result: JSON, _deployment: str = "") -> list[str]:
    sentences = [*result.get("done", ())] or ([] if result["failure"] else ["Nothing was due."])
    if published := result.get("published"):
        sentences.append(
            f"{published['waiting']} jobs wait. Events written: {published['written']}. "
            f"Left for a later pass: {published['left']}."
        )
    if result["failure"]:
        sentences.append(f"NOT ALL WAS DONE. {SEE_THE_FAILURE}")
    return [line for sentence in sentences for line in wrapped(sentence)]
