"""Read YAML or JSON that users wrote, as plain JSON data. Whatever two parsers could read differently is refused."""

from __future__ import annotations

import json
import math
import os
import platform
import re
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any

from .checks import MAX_BYTES, shown
from .errors import InvalidInput
from .libraries import yaml
from .objects import JSON

_MAX_DEPTH = 100
_BYTES_PER_VALUE = 8
_TAG = "tag:yaml.org,2002:"
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Unreadable(Exception):
    """A fault in YAML or JSON text. The message completes a sentence that starts with the origin of the text."""


def parse_mapping(text: str | bytes, origin: str) -> JSON:
    """The one mapping that the text holds. Empty text is an empty mapping."""
    documents = parse_documents(text, origin) or [{}]
    if len(documents) > 1:
        raise InvalidInput(f"{origin} holds {len(documents)} YAML documents. Give one.")
    if not isinstance(documents[0], dict):
        raise InvalidInput(f"{origin} holds {shown(documents[0])}. Give a mapping, in YAML or JSON.")
    return documents[0]


def parse_documents(text: str | bytes, origin: str) -> list[Any]:
    """Every document that is not empty."""
    try:
        documents = [document for document in _load(text) if document is not None]
    except _Unreadable as error:
        raise InvalidInput(f"{origin} {error}") from None
    except RecursionError:
        raise InvalidInput(f"{origin} is nested too deeply. Flatten it.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{origin} is not UTF-8 text (line {line}). Save it as UTF-8.") from None
    except ValueError as error:
        raise InvalidInput(f"{origin} is not valid YAML or JSON: {_complaint(error)}.") from None
    require_plain(documents, origin)
    return documents


def require_plain(data: object, origin: str) -> None:
    """Refuse what is too large, and what JSON cannot carry."""
    _require_small(data, origin)
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += _parts(value)
        elif not _is_json_scalar(value):
            raise InvalidInput(f"{origin} holds {shown(value)!a}. Use only Unicode text, finite numbers and booleans.")


def _require_small(data: object, origin: str) -> None:
    """Refuse what is too large once YAML's aliases are written out, without writing them out."""
    sizes: dict[tuple[int, int], int] = {}

    def size_of(value: object, depth: int) -> int:
        if depth > _MAX_DEPTH:
            return MAX_BYTES + 1
        if not isinstance(value, dict | list):
            return len(value) + 2 if isinstance(value, str) else _BYTES_PER_VALUE
        if (id(value), depth) not in sizes:
            sizes[id(value), depth] = _BYTES_PER_VALUE + sum(size_of(part, depth + 1) for part in _parts(value))
        return sizes[id(value), depth]

    if size_of(data, 0) > MAX_BYTES:
        raise InvalidInput(f"{origin} is over 16 MiB, or over {_MAX_DEPTH} levels deep. Make it smaller.")


def _parts(value: dict[Any, Any] | list[Any]) -> Iterable[object]:
    return chain(value, value.values()) if isinstance(value, dict) else value


def _is_json_scalar(value: object) -> bool:
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    return math.isfinite(value) if isinstance(value, float) else value is None or isinstance(value, int)


def _load(source: str | bytes) -> list[Any]:
    # JSON goes first: YAML rejects its tabs, and misreads its escapes for characters such as emoji.
    try:
        return [json.loads(source, object_pairs_hook=_without_repeats)]
    except json.JSONDecodeError as error:
        text = error.doc
    try:
        return list(yaml().load_all(text, Loader=_loader()))
    except yaml().YAMLError as error:
        raise _Unreadable(f"is not valid YAML or JSON: {_complaint(error)}.{_invisible_space(text)}") from None


def _without_repeats(pairs: Iterable[tuple[str, Any]], place: str = "") -> JSON:
    mapping: JSON = {}
    for key, value in pairs:
        if key in mapping:
            raise _Unreadable(f"has the key {shown(key)} twice in one mapping{place}. Keep one.")
        mapping[key] = value
    return mapping


@cache
def _loader() -> Any:
    """PyYAML's safe loader, changed to read as Kubernetes does: keys, dates and times of day are text."""
    loader: Any = type("Loader", (yaml().SafeLoader,), {})
    loader.add_constructor(f"{_TAG}map", _construct_mapping)
    loader.add_constructor(f"{_TAG}timestamp", loader.construct_scalar)
    loader.add_constructor(f"{_TAG}value", loader.construct_scalar)
    for number in (f"{_TAG}int", f"{_TAG}float"):
        loader.add_constructor(number, _construct_number)
    return loader


def _construct_number(loader: Any, node: Any) -> object:
    return node.value if ":" in node.value else yaml().SafeLoader.yaml_constructors[node.tag](loader, node)


def _construct_mapping(loader: Any, node: Any) -> JSON:
    place = f" (from line {node.start_mark.line + 1})"
    if not isinstance(node, yaml().MappingNode) or not all(isinstance(key.value, str) for key, _value in node.value):
        raise _Unreadable(f"has a key that is not text{place}. Put a value that starts with '{{' in quotes.")
    inherited: JSON = {}
    own = []
    for key, value_node in node.value:
        value = loader.construct_object(value_node, deep=True)
        if key.tag != f"{_TAG}merge":
            own.append((key.value, value))
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise _Unreadable(f"merges {shown(source)} with '<<'{place}. Merge only mappings.")
            inherited = source | inherited
    return inherited | _without_repeats(own, place)


def _complaint(error: Exception) -> str:
    """The problem and its line, without the excerpt, which could hold a secret."""
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    return f"{problem} on line {mark.line + 1}" if mark else problem


def _invisible_space(text: str) -> str:
    before, found, _after = text.partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    return f" Line {line} has a no-break space, which YAML does not take for a space." if found else ""


def read_data_file(path: str, option: str) -> JSON:
    """The one mapping in a YAML or JSON file. `option` is what the user calls the path."""
    return parse_mapping(*_read_file(path, option))


def read_documents(path: str, option: str) -> list[Any]:
    """Every document of a YAML or JSON file that is not empty."""
    return parse_documents(*_read_file(path, option))


def _read_file(path: str, option: str) -> tuple[bytes, str]:
    """Read a file, and return its content and the words that name it in a message."""
    origin = f"{option} {os.path.abspath(path)}"
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(
            f"{origin} cannot be read: {error.strerror}. Name a file on {platform.node()}, where this task runs."
        ) from None
    if len(content) > MAX_BYTES:
        raise InvalidInput(f"{origin} is over 16 MiB. Make it smaller.")
    return content, origin
