"""Read the kueue_* variables as people type them: in YAML, in INI, or as strings after -e."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ..module_utils._base.checks import as_boolean, nearest, shown
from ..module_utils._base.documents import parse_documents
from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.objects import JSON
from ..module_utils._site.settings import PREFIX

_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "str": "a string",
    "path": "a path",
    "list": "a list",
    "dict": "a mapping",
}


def coerce(name: str, value: object, spec: JSON) -> Any:
    """The value as the type that its argument spec declares. An empty value means the default."""
    kind = spec["type"]
    if value is None or (value == "" and kind != "str"):
        return spec.get("default")
    # Dropping it would not do: a host whose name has one gets none of its host_vars.
    if isinstance(value, str) and value.startswith("\N{BYTE ORDER MARK}") and kind != "raw":
        raise InvalidInput(f"{name} starts with a byte-order mark. Save the inventory as UTF-8 without one.")
    if kind == "raw":
        return value
    typed = _as_type(_structured(name, value, kind) if kind in ("list", "dict") else value, kind, spec.get("elements"))
    if typed is None:
        raise InvalidInput(f"{name} is {shown(value)}. Give {_WANTED[kind]}.")
    if typed not in spec.get("choices", [typed]):
        likely = nearest(typed, spec["choices"])
        advice = f"Did you mean {likely}?" if likely else f"Use one of {', '.join(spec['choices'])}."
        raise InvalidInput(f"{name} is {shown(value)}. {advice}")
    return typed


def _structured(name: str, value: object, kind: str) -> object:
    """`-e name=[...]` gives a string."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return parse_documents(value, name)[0]
        except InvalidInput as error:
            raise InvalidInput(f"{error} Give {_WANTED[kind]}.") from None
    return value


def _as_type(value: object, kind: str, elements: str | None = None) -> Any:
    if kind == "bool":
        return as_boolean(value)
    if kind == "int":
        return int(str(value)) if re.fullmatch(r"\s*-?[0-9]{1,18}\s*", str(value)) else None
    if kind == "dict":
        return value if isinstance(value, dict) else None
    if kind == "list" and elements == "str":
        items = value if isinstance(value, list) else [value] if not isinstance(value, str) else value.split(",")
        words = [_as_type(item, "str") for item in items]
        return None if None in words else words
    if kind == "list":
        return value if isinstance(value, list) else None
    return str(value).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else None


def misspellings(given: Iterable[str], known: Collection[str], needed: Collection[str]) -> Iterator[str]:
    """A misspelling matters only if the variable that was probably meant is needed."""
    for name in sorted(set(given) - set(known)):
        plain = name.lower().replace("-", "_")
        head, _, tail = plain.partition("_")
        if plain.startswith(PREFIX):
            meant = max(known, key=lambda candidate: _likeness(tail, candidate.removeprefix(PREFIX)))
        elif PREFIX + tail in known and nearest(head, ["kueue"]) and head != "queue":
            meant = PREFIX + tail
        else:
            continue
        if meant in needed:
            yield f"{name} is not a variable of gatehouse.kueue. Did you mean {meant}?"


def _likeness(typed: str, real: str) -> tuple[float, str]:
    return difflib.SequenceMatcher(None, typed, real).ratio(), real
