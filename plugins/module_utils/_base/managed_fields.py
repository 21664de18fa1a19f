"""Who set a field of an object and when, as the API server recorded it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .names import MANAGER
from .objects import JSON, dig


class FieldManager(NamedTuple):
    """A program that wrote to an object, such as kubectl-edit, and the time of its last write."""

    name: str
    time: str

    def __str__(self) -> str:
        return f"{self.name} at {self.time}" if self.time else self.name


def managers_of(live: JSON, path: Sequence[str]) -> set[FieldManager]:
    """The managers that own the field, or something within it."""
    return {
        FieldManager(entry.get("manager", "unknown"), entry.get("time", ""))
        for entry in dig(live, "metadata", "managedFields", default=())
        if dig(entry, "fieldsV1", *(f"f:{key}" for key in path)) is not None
    }


def is_set_only_by_us(live: JSON, path: Sequence[str]) -> bool:
    """Whether the collection set the field, and nobody else has set anything within it."""
    return {each.name for each in managers_of(live, path)} == {MANAGER}
