"""YAML with comments, in which text from a cluster stays text: for YAML, and for Ansible, which would template it."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ...._base.errors import printable
from ...._base.libraries import safe_loader, yaml

_WIDTH = 110
_TEXT_TAG, _UNTEMPLATED_TAG = "tag:yaml.org,2002:str", "!unsafe"
_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2:")
_WORD = re.compile(r"[\w./-]+", re.ASCII)


class Noted(NamedTuple):
    """A value of a mapping or a list, with the comment that goes above it."""

    value: Any
    note: str


def as_yaml(data: Any) -> Iterator[str]:
    """The lines of a mapping or a list. A Noted can be an item of it, or of any mapping or list within it."""
    is_mapping = isinstance(data, dict)
    for key, item in data.items() if is_mapping else enumerate(data):
        value, note = item if isinstance(item, Noted) else (item, "")
        yield from as_comment(note)
        if is_mapping and _has_notes(value):
            yield _dumped({key: 0})[0].removesuffix(" 0")
            yield from (f"  {line}" for line in as_yaml(value))
        elif isinstance(value, dict) and _has_notes(value):
            yield from _as_item([*as_yaml(value)])
        else:
            yield from _dumped({key: value} if is_mapping else [value])


def _as_item(lines: list[str]) -> list[str]:
    """Turn the lines of a mapping into an item of a list."""
    first = next(number for number, line in enumerate(lines) if not line.startswith("#"))
    return [*lines[:first], f"- {lines[first]}", *(f"  {line}" for line in lines[first + 1 :])]


def as_comment(text: str, bullet: str = "") -> list[str]:
    """Wrap text into comment lines. They are ASCII, since YAML also ends a line at some other characters."""
    return textwrap.wrap(
        printable(text).encode("ascii", "backslashreplace").decode(),
        _WIDTH,
        initial_indent=f"# {bullet}",
        subsequent_indent=f"# {' ' * len(bullet)}",
        break_long_words=False,
        break_on_hyphens=False,
    )


def read_back(text: str) -> Any:
    """Parse the draft into the data that Ansible will have."""
    loader: Any = type("Loader", (safe_loader(),), {})
    loader.add_constructor(_UNTEMPLATED_TAG, yaml().SafeLoader.construct_scalar)
    return yaml().load(text, loader)


def without_notes(data: Any) -> Any:
    if isinstance(data, Noted):
        return without_notes(data.value)
    if isinstance(data, dict):
        return {key: without_notes(item) for key, item in data.items()}
    return [*map(without_notes, data)] if isinstance(data, list) else data


def _has_notes(value: object) -> bool:
    if isinstance(value, dict):
        return any(isinstance(item, Noted) or _has_notes(item) for item in value.values())
    return isinstance(value, list) and any(isinstance(item, Noted) for item in value)


def _dumped(data: object) -> list[str]:
    """Write data as YAML lines: the outermost level as a block, so that entries can follow, the innermost inline."""
    node = _dumper()(None, default_flow_style=None, sort_keys=False).represent_data(data)
    node.flow_style = False
    return str(yaml().serialize(node, Dumper=_dumper(), width=math.inf)).splitlines()


@cache
def _dumper() -> Any:
    def represent_text(dumper: Any, text: str) -> object:
        tag = _UNTEMPLATED_TAG if _TEMPLATE.search(text) else _TEXT_TAG
        return dumper.represent_scalar(tag, text, style=None if _WORD.fullmatch(text) else '"')

    def indent_lists_too(dumper: Any, flow: bool = False, indentless: bool = False) -> None:
        yaml().SafeDumper.increase_indent(dumper, flow)

    methods = {"ignore_aliases": lambda *_: True, "increase_indent": indent_lists_too}
    dumper: Any = type("Dumper", (yaml().SafeDumper,), methods)
    dumper.add_representer(str, represent_text)
    return dumper
