"""A Pod that runs outside any quota, and the reasons that it can have for that."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from ..._base.amounts import Amounts, as_strings, total
from ..._base.objects import JSON
from ..._kueue.jobs import GenericJob
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE


class Reason(StrEnum):
    """Why a Pod runs outside the quota. The values are published."""

    EXEMPT_SERVICE = auto()
    ADMISSION_OFF = auto()
    OLDER_WORK = auto()
    CHILD_OF_OTHER_WORK = auto()
    NOT_INTEGRATED = auto()
    NAMES_NO_QUEUE = auto()
    UNKNOWN = auto()


REASON_WORDS = {
    Reason.EXEMPT_SERVICE: "its namespace has 'services: exempt'",
    Reason.ADMISSION_OFF: "admission is off",
    Reason.OLDER_WORK: "it is older than admission",
    Reason.CHILD_OF_OTHER_WORK: "other work owns it, and Kueue charges only for that",
    Reason.NOT_INTEGRATED: "Kueue has no integration for its kind",
    Reason.NAMES_NO_QUEUE: f"it names no queue, and no LocalQueue is named {DEFAULT_LOCAL_QUEUE}",
    Reason.UNKNOWN: "it got past Kueue's webhooks for an unknown reason",
}


class OutsidePod(NamedTuple):
    job: GenericJob
    charge: Amounts
    reason: Reason
    maker: tuple[str, str]
    """The kind and name of what made it, or else its own."""
    never_ends: bool


def pods_summed(pods: Iterable[OutsidePod]) -> JSON:
    charges = [pod.charge for pod in pods]
    return {"pods": len(charges), "requests": as_strings(total(charges))}
