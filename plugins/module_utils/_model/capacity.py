"""Budgets against what the cluster and the cloud account can supply."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, cast

from .faults import count, record, refuse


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
    refuse(record({field.name: count for field in fields(AccountLimits)}, closed=True)(raw, variable))
    given = cast("Mapping[str, Any]", raw)
    return AccountLimits(**{name: int(value) for name, value in given.items() if value is not None})
