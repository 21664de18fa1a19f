"""kueue_cohorts, as an operator writes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ..._base.checks import mapping_of, object_name_faults, then
from ..._base.errors import raise_faults
from ..._base.objects import JSON
from ..._kueue.cohorts import Cohort, sharing_faults
from .quotas import quota_holder, quota_settings, read_groups, read_weight

_SETTINGS = {**quota_settings({}), "parent": object_name_faults}


def parse_cohorts(raw: object, variable: str) -> dict[str, Cohort]:
    """Parse the cohorts, whose flavors are named as in kueue_queues. Raises InvalidInput with every fault."""
    raise_faults(then(mapping_of(_entry_faults), _name_faults)(raw, variable))
    return {name: _read(name, entry or {}) for name, entry in cast("JSON", raw).items()}


def _read(name: str, raw: JSON) -> Cohort:
    return Cohort(name, read_groups(raw, _SETTINGS), raw.get("parent"), read_weight(raw))


def _entry_faults(raw: object, path: str) -> Iterator[str]:
    def limit_faults(entry: JSON, _path: str) -> Iterator[str]:
        cohort = _read(path, entry)
        return sharing_faults(cohort.groups, path, has_parent=cohort.parent is not None, is_cohort=True)

    return then(quota_holder(_SETTINGS), limit_faults)({} if raw is None else raw, path)


def _name_faults(raw: JSON, path: str) -> Iterator[str]:
    for name in raw:
        yield from object_name_faults(name, f"The name of {path}.{name}")
