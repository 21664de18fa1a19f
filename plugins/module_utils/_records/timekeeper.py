"""How a cluster's timekeeper is to run, and the Lease by which it shows that it does."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self

from .._base.errors import Refused
from .._base.names import MANAGER, ours
from .._base.objects import JSON, annotations_of, dig, seconds_since
from .._base.resources import LEASE, Key
from .._base.stored import decode, encode
from .._base.text import abridged
from .names import LONGEST_REASON, RECORD_NAMESPACE

TIMEKEEPER = "timekeeper"
"""The name of its record and of its Lease."""
TIMEKEEPER_LEASE = Key(LEASE, TIMEKEEPER, RECORD_NAMESPACE)
LAST_PASS_ANNOTATION = f"{MANAGER}/last-pass"
READMISSION = "readmission"
AUTO, CRON_JOB_MODE, EXTERNAL = MODES = "auto", "cron_job", "external"
DEFAULT_IMAGE = "python:3.13-slim"
DEFAULT_PUBLISH_LIMIT = 200
MOST_MINUTES = 30


@dataclass(frozen=True)
class TimekeeperRecord:
    """What the owner asked of the timekeeper. A cluster that expects none has no such record."""

    mode: str = AUTO
    minutes: int = 1
    publish_limit: int | None = None
    """The most Events that a pass writes on waiting jobs, or None if it is to write none."""

    @property
    def has_cron_job(self) -> bool:
        return self.mode != EXTERNAL

    @property
    def lease_seconds(self) -> int:
        """After how long it counts as stopped. That allows for two missed passes and a slow start."""
        return 60 * (3 * self.minutes + 2)


@dataclass(frozen=True)
class LastPass:
    failures: dict[str, str] = field(default_factory=dict)
    """The error of each duty that failed."""


class Heartbeat(NamedTuple):
    """What a Lease says of the program that renews it."""

    renewed_at: str | None
    age: int
    """The seconds since it was renewed, or else since it was made."""
    is_stale: bool
    failures: dict[str, str]

    @classmethod
    def of(cls, lease: JSON, now: datetime) -> Self:
        renewed, failures = dig(lease, "spec", "renewTime"), {}
        age = seconds_since(renewed or lease["metadata"]["creationTimestamp"], now)
        with suppress(Refused):
            failures = decode(LastPass, annotations_of(lease).get(LAST_PASS_ANNOTATION, ""), "").failures
        return cls(renewed, age, age > dig(lease, "spec", "leaseDurationSeconds", default=0), failures)


def unrenewed_lease(record: TimekeeperRecord) -> JSON:
    """The Lease as a rollout writes it. The timekeeper then has until it runs out for its first pass."""
    return {"metadata": ours(), "spec": {"leaseDurationSeconds": record.lease_seconds}}


def renewed_lease(record: TimekeeperRecord, holder: str, now: datetime, failures: dict[str, str]) -> JSON:
    last_pass = LastPass({duty: abridged(error, LONGEST_REASON) for duty, error in failures.items()})
    return {
        "metadata": ours() | {"annotations": {LAST_PASS_ANNOTATION: encode(last_pass)}},
        "spec": {
            "holderIdentity": holder,
            "leaseDurationSeconds": record.lease_seconds,
            "renewTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        },
    }
