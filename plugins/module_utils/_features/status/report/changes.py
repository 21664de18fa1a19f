"""An entry of the log in words. The terminal and the page show the same."""

from __future__ import annotations

from math import inf

from ...._base.objects import JSON


def headline(entry: JSON) -> str:
    """Say when the change was made, by whom and why."""
    deployment = f", for {entry['deployment']}" if entry["deployment"] else ""
    failure = ", in a task that FAILED" if entry["failed"] else ""
    return f"{entry['at']} by {entry['by']}{deployment}{failure}: {entry['reason']}"


def details(entry: JSON, most: int, longest: float = inf) -> list[str]:
    """Word the confirmations, and at most that many objects with that many fields each.

    A field that takes more than `longest` characters, such as a webhook's expression, is only counted.
    """
    texts = [f"Confirmed with {name}: {cost}" for name, cost in entry["confirmations"].items()]
    texts += [_object_text(each, most, longest) for each in entry["objects"][:most]]
    more = len(entry["objects"][most:]) + entry["omitted_objects"]
    return [*texts, f"And {more} more."] if more else texts


def _object_text(changed: JSON, most: int, longest: float) -> str:
    subject = f"{changed['action']} {changed['object']}"
    if changed["action"] != "update":
        return subject
    texts = [f"{each['field']}: {_value(each['before'])} -> {_value(each['after'])}" for each in changed["fields"]]
    shown = [text for text in texts if len(text) <= longest][:most]
    if not shown:
        return subject
    more = len(texts) - len(shown) + changed["omitted_fields"]
    return f"{subject} ({'; '.join(shown)}{f'; and {more} more' if more else ''})"


def _value(value: str | None) -> str:
    return "unset" if value is None else value or "empty"
