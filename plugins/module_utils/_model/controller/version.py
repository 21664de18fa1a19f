"""The Kueue releases that are supported."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..._errors import InvalidInput
from .feature_gates import MINORS_OF_GATE, NEWEST_KNOWN_PATCH, ON_BY_DEFAULT_SINCE

DEFAULT_CHART_VERSION = "0.19.4"

_EXACT = re.compile(r"v?(?P<text>(?P<major>\d+)\.(?P<minor>\d+)\.(?P<patch>\d+)([-+][0-9A-Za-z.+-]+)?)", re.ASCII)


class KueueVersion(NamedTuple):
    minor: int
    patch: int
    text: str

    @classmethod
    def parse(cls, value: str, variable: str) -> KueueVersion:
        parts = _EXACT.fullmatch(value.strip())
        if parts is None:
            raise InvalidInput(
                f"{variable} is {value!r}. Give one exact version, such as {DEFAULT_CHART_VERSION!r}: "
                "with a range, a later run could upgrade Kueue unasked."
            )
        if int(parts["major"]) != 0 or int(parts["minor"]) not in NEWEST_KNOWN_PATCH:
            raise InvalidInput(
                f"{variable} is {value!r}. Use Kueue 0.{min(NEWEST_KNOWN_PATCH)} to 0.{max(NEWEST_KNOWN_PATCH)}."
            )
        return cls(int(parts["minor"]), int(parts["patch"]), parts["text"])

    @property
    def has_unknown_gates(self) -> bool:
        return self.patch > NEWEST_KNOWN_PATCH[self.minor]

    @property
    def waits_for_pods_ready_by_default(self) -> bool:
        return self.minor >= 19

    def knows(self, gate: str) -> bool:
        return self.minor in MINORS_OF_GATE[gate]

    def has_on_by_default(self, gate: str) -> bool:
        return gate in ON_BY_DEFAULT_SINCE and self.minor >= ON_BY_DEFAULT_SINCE[gate]
