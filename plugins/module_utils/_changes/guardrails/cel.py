"""The pieces of CEL that a guardrail is made of."""

from __future__ import annotations

import json
from typing import NamedTuple


class Rule(NamedTuple):
    """One validation of a policy, as two CEL expressions."""

    allowed: str
    message: str


def literal(value: object) -> str:
    """Write a value as a CEL literal. JSON's lists, maps and strings are CEL's too."""
    return json.dumps(value, sort_keys=True)
