"""A change in the form that the plan playbook tells it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from .._base.names import MANAGED_BY_LABEL, MANAGER
from .._base.objects import JSON
from .._kube import Change
from .._records.names import STANDING_LABEL
from .masking import masked_change

_QUOTA_WORDS = {"nominalQuota": "quota", "borrowingLimit": "borrowing limit", "lendingLimit": "lending limit"}
_QUOTA = re.compile(rf"spec\.resourceGroups\[\d+]\.flavors\[(.+)]\.resources\[(.+)]\.({'|'.join(_QUOTA_WORDS)})")
# These repeat what other fields say.
_UNTOLD = re.compile(r"metadata\.(name|namespace|annotations\..*/applied-.*)|.*\.coveredResources")
_MARK = re.compile(rf"metadata\.\w+\.({re.escape(MANAGED_BY_LABEL)}|{re.escape(MANAGER)}/(manifest|applied-.*))")
_STANDING = f"metadata.labels.{STANDING_LABEL}"
_LONGEST_VALUE = 60


def as_planned(change: Change) -> JSON:
    """Describe a change for the playbook plan: its action, its object and the fields that differ.

    Of a new object only the quotas and the chart's version are told. The action `mark` changes only our own marks.
    """
    change = masked_change(change)
    before, after = (dict(_fields(obj or {})) for obj in (change.before, change.after))
    differing = [path for path in before | after if before.get(path) != after.get(path)]
    if change.before and change.after and all(map(_MARK.fullmatch, differing)):
        return {"action": "mark", "object": change.subject, "details": []}
    if change.before and change.after and _STANDING in differing:
        return {"action": "enrol" if _STANDING in after else "take out", "object": change.subject, "details": []}
    differing = [path for path in differing if not _UNTOLD.fullmatch(path)]
    if change.before is None:
        details = [f"{_label(path)}: {after[path]}" for path in differing if _is_told_of_new(path)]
    else:
        details = [_told(path, before.get(path), after.get(path)) for path in differing if change.after is not None]
    return {"action": change.verb, "object": change.subject, "details": details}


def _is_told_of_new(path: str) -> bool:
    return path == "chart_version" or bool(_QUOTA.fullmatch(path))


def _told(path: str, before: str | None, after: str | None) -> str:
    if len(f"{before}{after}") > 2 * _LONGEST_VALUE:
        return f"{_label(path)} changes"
    return f"{_label(path)}: {'unset' if before is None else before} -> {'unset' if after is None else after}"


def _label(path: str) -> str:
    quota = _QUOTA.fullmatch(path)
    return f"{_QUOTA_WORDS[quota[3]]} of {quota[2]} in {quota[1]}" if quota else path.removeprefix("spec.")


def _fields(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each value under its path. An item of a list goes by its name, if it has one."""
    if isinstance(value, dict) and (value or not path):
        for key, item in value.items():
            yield from _fields(item, f"{path}.{key}".removeprefix("."))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for number, item in enumerate(value):
            rest = {key: each for key, each in item.items() if key != "name"}
            yield from _fields(rest, f"{path}[{item.get('name', number)}]")
    elif value is not None:
        yield path, value if isinstance(value, str) else json.dumps(value)
