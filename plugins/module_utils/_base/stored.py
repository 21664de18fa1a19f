"""Store a dataclass as JSON with a format version. A reader keeps unknown keys, and refuses a newer version."""

from __future__ import annotations

import json
from dataclasses import Field, asdict, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from .errors import Refused
from .objects import JSON

FORMAT_VERSION = 1
# Marks a field that came later. While it is empty it is not stored, so that earlier texts stay as they are.
ONLY_IF_SET = {"only_if_set": True}
# Marks such a field of a record within a record, where None means that it is not known.
ONLY_IF_KNOWN = {"only_if_known": True}
Record = TypeVar("Record")


class Damaged(Refused):
    """Stored text that no release wrote. `what` is the message without its advice."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} Restore it, or delete it and run again.")
        self.what = what


def stored_as(key: str) -> dict[str, str]:
    """The metadata of a record's top-level field whose stored key differs from its name."""
    return {"stored_as": key}


def encode(record: Any, stored: str | None = None, version: int = FORMAT_VERSION) -> str:
    """The text to store. Keys that a later release added to the stored text stay."""
    values = asdict(record)
    for part in (each for each in fields(record) if is_dataclass(getattr(record, each.name))):
        for each in fields(getattr(record, part.name)):
            if each.metadata == ONLY_IF_KNOWN and values[part.name][each.name] is None:
                del values[part.name][each.name]
    own = {_key(each): values[each.name] for each in fields(record)}
    document = (json.loads(stored) if stored else {}) | own | {"version": version}
    unset = {each.name for each in fields(record) if each.metadata == ONLY_IF_SET and not document[each.name]}
    return json.dumps({key: document[key] for key in document.keys() - unset}, indent=2, sort_keys=True) + "\n"


def decode(kind: type[Record], text: str, origin: str, newest: int = FORMAT_VERSION) -> Record:
    try:
        document = json.loads(text)
        if document["version"] > newest:
            raise Refused(
                f"{origin} has format version {document['version']}, and this release reads up to {newest}. "
                "Upgrade gatehouse.kueue."
            )
        record: Record = _typed(kind, document)
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise Damaged(f"{origin} is damaged ({type(error).__name__}: {error}).") from None
    return record


def _key(field: Field[Any]) -> str:
    return str(field.metadata.get("stored_as", field.name))


@cache
def _type_hints(kind: type) -> dict[str, Any]:
    """Resolve a record's annotations once, since that takes far longer than reading the record."""
    return get_type_hints(kind)


def _typed(kind: Any, value: Any) -> Any:
    if kind is Any:
        return value
    if isinstance(kind, UnionType):
        (present,) = (option for option in get_args(kind) if option is not NoneType)
        return None if value is None else _typed(present, value)
    expected = dict if is_dataclass(kind) else get_origin(kind) or kind
    if not isinstance(value, expected):
        raise TypeError(f"{value!r} is not a {expected.__name__}")
    if isinstance(kind, type) and is_dataclass(kind):
        hints = _type_hints(kind)
        known: JSON = {f.name: _typed(hints[f.name], value[_key(f)]) for f in fields(kind) if _key(f) in value}
        return kind(**known)
    if expected is dict:
        return {key: _typed(get_args(kind)[1], item) for key, item in value.items()}
    if expected is list:
        return [_typed(get_args(kind)[0], item) for item in value]
    return value
