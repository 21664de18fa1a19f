"""Wording and structure checks for input that people write by hand.

A check yields every fault that it finds, so that one run reports them all.
"""

from __future__ import annotations

import difflib
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized
from typing import Any

from .errors import raise_faults
from .names import as_label_value, is_dns_name, is_label_key, is_label_value
from .objects import JSON

Check = Callable[[object, str], Iterator[str]]
"""Takes a value and its path, such as `shapes.runners[0]`, and yields one sentence for each fault."""

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 70
_BRIEF.maxlevel = 2


def shown(value: object) -> str:
    """A value as it appears in a message: quoted if it is text, and cut short if it is long."""
    if value is None:
        return "an empty value"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value.bit_length() > 256:
        return "a number too long to show"
    return _BRIEF.repr(str(value) if isinstance(value, str) else value)


def nearest(word: object, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.75)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: object, choices: Collection[str], otherwise: str | None = None) -> str:
    """Advice for an unknown word: the likely choice, or else `otherwise`, which by default lists all choices."""
    if likely := nearest(word, choices):
        return f"Did you mean {likely}?"
    return f"Use {', '.join(choices)}." if otherwise is None else otherwise


def text(value: object, path: str) -> Iterator[str]:
    if not isinstance(value, str):
        yield f"{path}: found {shown(value)}. Give a string, in quotes if it looks like a number or a boolean."


def object_name_faults(name: object, path: str) -> Iterator[str]:
    if not (isinstance(name, str) and is_dns_name(name)):
        yield f"{path}: found {shown(name)}. Use lower-case letters, digits, dots and inner hyphens."


def label_key(key: object, path: str) -> Iterator[str]:
    if not (isinstance(key, str) and is_label_key(key)):
        yield f"{path}: {shown(key)} is not a label's key. Give one such as karpenter.sh/capacity-type."


def label_value(value: object, path: str) -> Iterator[str]:
    if isinstance(value, float):
        yield f"{path}: found the number {value}, whose spelling YAML may have changed. Put it in quotes."
    elif not isinstance(value, str | int) or not (value == "" or is_label_value(as_label_value(value))):
        yield f"{path}: {shown(value)} is not a label's value. Use up to 63 letters, digits, '.', '_' and '-'."


def label_faults(labels: Any, path: str) -> Iterator[str]:
    yield from [*mapping_of(label_value)(labels, path)] or (fault for key in labels for fault in label_key(key, path))


def int32(value: object, path: str) -> Iterator[str]:
    """Check a priority. Like `count`, it may be a string."""
    if not (re.fullmatch(r"-?[0-9]{1,10}", str(value)) and -(2**31) <= int(str(value)) < 2**31):
        yield f"{path}: found {shown(value)}. Give a whole number between -2147483648 and 2147483647."


def count(value: object, path: str) -> Iterator[str]:
    """Check a whole number from zero up. Digits in a string pass, since that is what `-e name=3` gives."""
    is_number = isinstance(value, int) and not isinstance(value, bool) and 0 <= value < 10**18
    is_digits = isinstance(value, str) and value.isascii() and value.isdigit() and len(value) <= 18
    if not (is_number or is_digits):
        yield f"{path}: found {shown(value)}. Give a whole number, zero or more."


def one_of(*choices: str) -> Check:
    def check(value: object, path: str) -> Iterator[str]:
        if value not in choices:
            yield f"{path}: found {shown(value)}. Use one of {', '.join(filter(None, choices))}."

    return check


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def at_most(limit: int) -> Callable[[Sized, str], Iterator[str]]:
    def check(value: Sized, path: str) -> Iterator[str]:
        if len(value) > limit:
            yield f"{path}: found {len(value)} entries. Kueue takes at most {limit}; remove the rest."

    return check


def then(structure: Check, *rules: Callable[[Any, str], Iterator[str]]) -> Check:
    """Rules that can be applied only to a value of the right structure."""

    def check(value: object, path: str) -> Iterator[str]:
        yield from [*structure(value, path)] or (fault for rule in rules for fault in rule(value, path))

    return check


def list_of(item: Check) -> Check:
    def check(value: object, path: str) -> Iterator[str]:
        if not isinstance(value, list | tuple):
            yield f"{path}: found {shown(value)}. Give a list."
            return
        for index, entry in enumerate(value):
            yield from item(entry, f"{path}[{index}]")

    return check


def mapping_of(item: Check) -> Check:
    def check(value: object, path: str) -> Iterator[str]:
        if not isinstance(value, Mapping):
            yield f"{path}: found {shown(value)}. Give a mapping."
            return
        for key, entry in value.items():
            yield from text(key, f"a key of {path}")
            yield from item(entry, f"{path}.{key}")

    return check


def record(fields: Mapping[str, Check], *, required: Iterable[str] = (), closed: bool = False) -> Check:
    """Make a rule for a mapping with known fields. As in Kubernetes, a null field counts as absent.

    Other keys are faults if it is `closed`, and are otherwise left for the API server to judge.
    """

    def check(value: object, path: str) -> Iterator[str]:
        if not isinstance(value, Mapping):
            yield f"{path}: found {shown(value)}. Give a mapping, with keys such as {', '.join(list(fields)[:3])}."
            return
        for key, entry in value.items():
            if key in fields and entry is not None:
                yield from fields[key](entry, f"{path}.{key}")
            elif key not in fields and closed:
                yield f"{path}.{key}: {shown(key)} is not known here. {did_you_mean(key, fields)}"
        yield from (f"{path}.{key}: missing. Add it." for key in required if value.get(key) in (None, []))

    return check


def require_seconds(options: JSON, **least: int) -> None:
    raise_faults(
        f"{name} is {options[name]}. Give {seconds} or more, in seconds."
        for name, seconds in least.items()
        if options[name] < seconds
    )


MOST_NAMESPACES = 10_000
MAX_BYTES = 16 * 2**20

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)


def as_boolean(value: object) -> bool | None:
    """What a word such as `yes` or `off` means, or None if it is no boolean."""
    return _BOOLEANS.get(str(value).strip().lower())


def boolean(value: object, path: str) -> Iterator[str]:
    if as_boolean(value) is None:
        yield f"{path}: found {shown(value)}. Use true or false."


def anything(_value: object, _path: str) -> Iterator[str]:
    yield from ()
