"""Whose a job is, by the label or annotation that kueue_user_label names, or else by Hawk's labels."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from .._base.names import is_label_key
from .._base.objects import JSON, dig
from .names import JobLabels, created_by, submitter_hash


class User(NamedTuple):
    name: str | None = None
    """The name that reports show."""
    readable_subject: str | None = None
    """Hawk's label created-by, which different subjects can share."""
    subject_hash: str | None = None

    def is_named(self, word: str) -> bool:
        """Whether a word means this user: it is the name that reports show, or the subject that submitted the job."""
        if word == self.name:
            return True
        if self.subject_hash:
            return submitter_hash(word) == self.subject_hash
        return created_by(word) == self.readable_subject


@dataclass(frozen=True)
class UserLabel:
    """Where a job says whose it is."""

    key: str
    """The value of kueue_user_label. If it is empty, only Hawk's labels count."""
    hawks: Collection[JobLabels]

    def user_of(self, *objects: JSON | None) -> User:
        """Read the user from a job and from what it lies in, such as its namespace. The first that names one counts."""

        def first(keys: list[str], *sections: str) -> str | None:
            values = (dig(obj, "metadata", section, key) for obj in objects for section in sections for key in keys)
            return next(filter(None, values), None)

        readable = first([each.created_by for each in self.hawks], "labels")
        name = first([self.key], "labels", "annotations") or readable
        return User(name, readable, first([each.submitter for each in self.hawks], "labels"))

    def marks_of(self, obj: JSON) -> JSON:
        """Cut an object down to what `user_of` reads."""
        keys = {self.key, *(key for each in self.hawks for key in (each.created_by, each.submitter))}
        sections = {name: dig(obj, "metadata", name, default={}) for name in ("labels", "annotations")}
        return {
            "metadata": {name: {key: found[key] for key in keys & found.keys()} for name, found in sections.items()}
        }


def user_label_faults(variable: str, value: str) -> list[str]:
    if not value or is_label_key(value):
        return []
    return [f"{variable} is {value!r}. Give the key of a label or an annotation, such as example.org/user."]
