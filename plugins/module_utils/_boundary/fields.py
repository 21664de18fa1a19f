"""The fields of an object, as a plan and the log name them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

_QUOTA_WORDS = {"nominalQuota": "quota", "borrowingLimit": "borrowing limit", "lendingLimit": "lending limit"}
_QUOTA = re.compile(rf"spec\.resourceGroups\[\d+]\.flavors\[(.+)]\.resources\[(.+)]\.({'|'.join(_QUOTA_WORDS)})")
_REPETITION = re.compile(r"metadata\.(name|namespace|annotations\..*/(applied-.*|origin))|.*\.coveredResources")


def is_quota(path: str) -> bool:
    return bool(_QUOTA.fullmatch(path))


def is_repetition(path: str) -> bool:
    """Whether the field only repeats what others say."""
    return bool(_REPETITION.fullmatch(path))


def field_label(path: str) -> str:
    quota = _QUOTA.fullmatch(path)
    return f"{_QUOTA_WORDS[quota[3]]} of {quota[2]} in {quota[1]}" if quota else path.removeprefix("spec.")


def fields_of(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each value under its path. An item of a list goes by its name, if it has one."""
    if isinstance(value, dict) and (value or not path):
        for key, item in value.items():
            yield from fields_of(item, f"{path}.{key}".removeprefix("."))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for number, item in enumerate(value):
            rest = {key: each for key, each in item.items() if key != "name"} or "listed"
            yield from fields_of(rest, f"{path}[{item.get('name', number)}]")
    elif value is not None:
        yield path, value if isinstance(value, str) else json.dumps(value)
