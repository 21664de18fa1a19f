"""What became of one job."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple


class Result(StrEnum):
    CHANGED = auto()
    UNCHANGED = auto()
    # It ended, or was replaced, after it was listed.
    GONE = auto()
    FAILED = auto()


class Outcome(NamedTuple):
    result: Result
    message: str | None = None
    """Why it failed, and what to do; or else something that is worth knowing."""


CHANGED, UNCHANGED, GONE = map(Outcome, (Result.CHANGED, Result.UNCHANGED, Result.GONE))


def failed(why: str) -> Outcome:
    return Outcome(Result.FAILED, why)


STARTED_MEANWHILE = failed("It started after it was listed, so it was left to run. Run again.")
