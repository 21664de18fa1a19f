"""The note that this collection leaves in the values of each runner and sandbox release that it installs."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from typing import Self

from .._base.names import MANAGER
from .._base.objects import JSON
from .._base.stored import decode, encode


@dataclass(frozen=True)
class ReleaseMark:
    fingerprint: str
    """Of what was asked for, so that a repeated run can be told from a different request."""
    attempt: str = field(default_factory=lambda: secrets.token_hex(8))
    """Lets a run that failed remove its own release, and never one that another run installed meanwhile."""

    def as_values(self) -> JSON:
        return {MANAGER: encode(self)}

    @classmethod
    def in_values(cls, values: JSON, release: str) -> Self | None:
        """Read the collection's mark from a release's values. None for a release that another tool installed."""
        return decode(cls, str(values[MANAGER]), f"The note in Helm release {release}") if MANAGER in values else None


@dataclass(frozen=True)
class StoredRelease:
    """The newest revision of a Helm release."""

    chart: str
    status: str
    mark: ReleaseMark | None
    manifest: str = field(default="", repr=False)

    @property
    def is_deployed(self) -> bool:
        return self.status == "deployed"

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending")

    @property
    def fingerprint(self) -> str | None:
        return self.mark.fingerprint if self.mark else None
