"""Word the results of tasks for the callback `brief`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..module_utils._base.errors import printable, some_of

_CHANGES_SHOWN = 2


def change_line(task: str, changes: Mapping[str, object], *, check_mode: bool) -> str:
    """One line for what a task changed on its hosts. The collection's modules list that, as `changes`."""
    first, *others = changes.values()
    shared = _lines(first) if all(each == first for each in others) else None
    verb = "would change" if check_mode else "changed"
    return f"{some_of([*changes])}: {verb}: {some_of(shared, _CHANGES_SHOWN) if shared else task}"


def said_by(hosts: Iterable[str], text: str) -> str:
    """A message after the names of its hosts. One of several lines stands apart, so that it can be copied."""
    names = ", ".join(dict.fromkeys(hosts))
    if "\n" in text:
        return f"\n{names}:\n{text}" if names else f"\n{text}"
    return f"{names}: {text}" if names else text


def message_text(result: Mapping[str, object]) -> str | None:
    """A result's `msg`, if that is text or a list of lines."""
    message = result.get("msg")
    lines = [message] if isinstance(message, str) else _lines(message)
    return "\n".join(lines) if lines else None


def failure_text(result: Mapping[str, object]) -> str | None:
    """The message, and what a failed command wrote."""
    if "censored" in result:
        return "no_log hides the reason."
    written = (result.get(key) for key in ("stderr", "module_stderr", "stdout"))
    parts = (message_text(result), next((each for each in written if each and isinstance(each, str)), None))
    return "\n".join(part.strip() for part in parts if part) or None


def without(text: str, sentences: Iterable[str]) -> str:
    """The text without these, however they are broken into lines."""
    rest = text
    for sentence in sorted(sentences, key=len, reverse=True):
        rest = re.sub(r"\s*" + r"\s+".join(map(re.escape, sentence.split())), "", rest)
    return text if rest == text else rest.strip()


def escaped(value: Any) -> Any:
    """Write out the control characters in all of a value's text."""
    if isinstance(value, Mapping):
        return {escaped(key): escaped(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(escaped, value)]
    return printable(value) if isinstance(value, str) else value


def _lines(value: object) -> list[str] | None:
    return value if isinstance(value, list) and all(isinstance(each, str) for each in value) else None
