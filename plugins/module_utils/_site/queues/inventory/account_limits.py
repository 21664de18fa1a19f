"""The ceilings of the cloud account, as an operator writes them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import cast

from ...._base.checks import count, record
from ...._base.errors import raise_faults
from ...._base.objects import JSON


@dataclass(frozen=True)
class AccountLimits:
    """Ceilings of the cloud account. None means that it was not given."""

    vcpus: int | None = None
    gpus: int | None = None
    subnet_addresses: int | None = None


def parse_account_limits(raw: object, variable: str = "account_limits") -> AccountLimits:
    """Raises InvalidInput with every fault."""
    if raw is None:
        return AccountLimits()
    raise_faults(record({field.name: count for field in fields(AccountLimits)}, closed=True)(raw, variable))
    given = cast("JSON", raw)
    return AccountLimits(**{name: int(value) for name, value in given.items() if value is not None})
