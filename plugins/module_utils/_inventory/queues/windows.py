"""kueue_quota_windows, as an operator writes it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import cast

from ..._base.amounts import as_strings, read_amounts
from ..._base.checks import (
    anything,
    did_you_mean,
    list_of,
    mapping_of,
    object_name_faults,
    record,
    repeated,
    shown,
    text,
    then,
)
from ..._base.errors import InvalidInput, collecting, raise_faults, some_of
from ..._base.moments import parse_moment, timezone_faults
from ..._base.objects import JSON, timestamp
from ..._base.schedule import DAYS, Once, Weekly
from ..._kueue.cluster_queue import ClusterQueue
from ..._records.time_rules import Window, WindowQuota
from .budgets import unknown_queue_fault
from .quotas import LIMITS, amounts_with, quota_amounts_faults

_MOST_WINDOWS = 100
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ONCE, _WEEKLY = ("from", "until"), ("days", "start", "end")
_COLUMNS = {"budget": "nominal", **{limit: limit for limit in LIMITS}}
_MINUTES_IN_A_DAY = 1440


def parse_windows(raw: object, variable: str, queues: Mapping[str, ClusterQueue]) -> list[Window]:
    """Parse the windows for these queues of kueue_queues. Raises InvalidInput with every fault."""
    if isinstance(raw, list) and len(raw) > _MOST_WINDOWS:
        raise InvalidInput(f"{variable}: found {len(raw)} windows, and at most {_MOST_WINDOWS} are taken. Use fewer.")
    raise_faults(list_of(_window_faults)(raw, variable))
    given = cast(list[JSON], raw)
    faults = [f"{variable}: {name} is given twice. Rename one." for name in repeated(each["name"] for each in given)]
    windows = []
    for index, entry in enumerate(given):
        with collecting(faults):
            windows.append(_read_window(entry, f"{variable}[{index}]", queues))
    raise_faults(faults)
    return windows


def _read_window(raw: JSON, path: str, queues: Mapping[str, ClusterQueue]) -> Window:
    faults: list[str] = []
    quotas: list[WindowQuota] = []
    for name, entry in raw["queues"].items():
        with collecting(faults):
            quotas += _read_quotas(name, entry, f"{path}.queues.{name}", queues)
    raise_faults(faults)
    if raw.get("days") is None:
        return Window(raw["name"], quotas, once=_read_once(raw, path))
    chosen = {day.lower()[:3] for day in raw["days"]}
    start, end = (raw[key].zfill(5).replace("24:00", "00:00") for key in ("start", "end"))
    return Window(
        raw["name"], quotas, weekly=Weekly([day for day in DAYS if day in chosen], start, end, raw["timezone"])
    )


def _read_once(raw: JSON, path: str) -> Once:
    start, end = (parse_moment(raw[key], f"{path}.{key}", raw.get("timezone")) for key in _ONCE)
    if end <= start:
        raise InvalidInput(f"{path}.until: found {shown(raw['until'])}. Give a time after from, {timestamp(start)}.")
    return Once(timestamp(start), timestamp(end))


def _read_quotas(name: str, raw: JSON, path: str, queues: Mapping[str, ClusterQueue]) -> list[WindowQuota]:
    if name not in queues:
        raise InvalidInput(f"{unknown_queue_fault(path, name, queues)} A window cannot change one of kueue_manifests.")
    queue = queues[name]
    plain = {"budget": {key: value for key, value in raw.items() if key not in _QUEUE_SETTINGS}}
    entries = [(path, None, plain | {limit: raw.get(limit) for limit in LIMITS})]
    entries += [(f"{path}.flavors[{index}]", each["name"], each) for index, each in enumerate(raw.get("flavors") or ())]
    found: dict[str, dict[str, JSON]] = {}
    for where, named, entry in entries:
        for key, column in _COLUMNS.items():
            for resource, amount in (entry.get(key) or {}).items():
                amounts = found.setdefault(_flavor_with(resource, named, queue, where), {}).setdefault(column, {})
                if resource in amounts:
                    raise InvalidInput(f"{where}: {resource} is given twice for one flavor. Keep one.")
                if str(amount).startswith("+"):
                    raise InvalidInput(
                        f"{where}: {shown(amount)} would not be added. Give all {resource} that it has then."
                    )
                amounts[resource] = amount
    if not found:
        raise InvalidInput(f"{path}: it is empty. Give the amounts that it has then, such as {{nvidia.com/gpu: 24}}.")
    if queue.cohort is None and any(limit in columns for columns in found.values() for limit in LIMITS):
        raise InvalidInput(f"{path}: a limit needs a cohort, and {name} has none. Give it one, or remove the limit.")
    return [
        WindowQuota(name, flavor, **{column: as_strings(read_amounts(each)) for column, each in columns.items()})
        for flavor, columns in found.items()
    ]


def _flavor_with(resource: str, named: str | None, queue: ClusterQueue, path: str) -> str:
    """The flavor that an amount is for: the named one, or else the only one that has the resource."""
    if named is not None and named not in queue.budgets:
        raise InvalidInput(f"{path}.name: {queue.name} has no flavor {named}. {did_you_mean(named, queue.budgets)}")
    covering = [flavor for flavor, budget in queue.budgets.items() if resource in budget and named in (None, flavor)]
    if not covering:
        raise InvalidInput(
            f"{path}: {queue.name} has no quota for {resource} to change. Add one to kueue_queues, which may be 0."
        )
    having = [flavor for flavor in covering if queue.budgets[flavor][resource]] or covering
    if having[1:]:
        raise InvalidInput(
            f"{path}: the flavors {some_of(having)} each have {resource}. "
            f"Name one, as in flavors: [{{name: {having[0]}, budget: {{{resource}: 8}}}}]."
        )
    return having[0]


def _day_faults(value: object, path: str) -> Iterator[str]:
    if not (isinstance(value, str) and value.lower() in (*DAYS, *_DAY_NAMES)):
        yield f"{path}: found {shown(value)}. {did_you_mean(value, DAYS)}"


def _clock_faults(value: object, path: str) -> Iterator[str]:
    if isinstance(value, int) and 60 <= value <= _MINUTES_IN_A_DAY:
        clock = f"{value // 60}:{value % 60:02}"
        yield f'{path}: found {value}, which is how YAML reads {clock}. Put the time in quotes, as in "{clock}".'
    elif not (isinstance(value, str) and re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", value)):
        yield f'{path}: found {shown(value)}. Give a time of day in quotes, such as "19:00".'


def _faults_between_fields(raw: JSON, path: str) -> Iterator[str]:
    once, weekly = ([key for key in keys if raw.get(key) is not None] for keys in (_ONCE, _WEEKLY))
    if bool(once) == bool(weekly):
        found = f"it has both {once[0]} and {weekly[0]}" if once else "it has no time"
        yield f"{path}: {found}. Give either from and until, or days with start, end and timezone."
        return
    needed = _ONCE if once else (*_WEEKLY, "timezone")
    yield from (f"{path}.{key}: missing. Add it." for key in needed if raw.get(key) in (None, []))
    if raw.get("start") == "24:00":
        yield f"{path}.start: found '24:00'. Give \"00:00\", with the days that then begin."
    if not raw["queues"]:
        yield f"{path}.queues: it is empty. Give some queues their amounts, such as {{vision: {{nvidia.com/gpu: 24}}}}."


_LIMIT_FIELDS = dict.fromkeys(LIMITS, quota_amounts_faults)
_FLAVOR = record({"name": text, "budget": quota_amounts_faults, **_LIMIT_FIELDS}, required=("name",), closed=True)
_QUEUE_SETTINGS = {"flavors": list_of(_FLAVOR), **_LIMIT_FIELDS}
_FIELDS = {
    "name": object_name_faults,
    "queues": mapping_of(amounts_with(_QUEUE_SETTINGS)),
    "from": anything,
    "until": anything,
    "days": list_of(_day_faults),
    "start": _clock_faults,
    "end": _clock_faults,
    "timezone": timezone_faults,
}
_window_faults = then(record(_FIELDS, required=("name", "queues"), closed=True), _faults_between_fields)
