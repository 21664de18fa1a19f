"""A task's changes in the form that the log keeps them: masked as in a diff, and bounded."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from .._base.objects import JSON, dig
from .._base.text import abridged
from .._kube import Change
from .._records.change_log import ChangedField, ChangedObject
from .._records.hold_mark import HOLD_ANNOTATION
from .._records.names import RECORD_LABEL
from .._records.store import RECORD_KEY
from .fields import field_label, fields_of, is_repetition
from .masking import masked_change
from .secrets import masked

_LONGEST_VALUE = 200
_MOST_FIELDS = 60
_MOST_BYTES = 40_000
# A switch's copy of the record, and a hold's mark, say what the entry itself says.
_COPIES = {f"metadata.annotations.{key}" for key in (RECORD_LABEL, HOLD_ANNOTATION)}


def as_logged(changes: Sequence[Change], secrets: set[str]) -> list[ChangedObject]:
    """Describe the changes in order, as many as fit one entry."""
    objects, size = [], 0
    for change in changes:
        described = _described(masked_change(change), secrets)
        size += len(json.dumps({"objects": [asdict(described)]}, indent=2))
        if size > _MOST_BYTES:
            break
        objects.append(described)
    return objects


def _described(change: Change, secrets: set[str]) -> ChangedObject:
    def shown(text: str) -> str:
        # Masked first, since a secret that is cut in two would not be recognized.
        return abridged(masked(text, secrets), _LONGEST_VALUE)

    def value_in(values: dict[str, str], path: str) -> str | None:
        return shown(values[path]) if path in values else None

    before, after = (dict(fields_of(_with_record_parsed(obj or {}))) for obj in (change.before, change.after))
    differing = [
        path
        for path in before | after
        if before.get(path) != after.get(path) and not (is_repetition(path) or path in _COPIES)
    ]
    # What an object does comes before its labels and annotations.
    differing.sort(key=lambda path: path.startswith("metadata."))
    fields = [
        ChangedField(shown(field_label(path)), value_in(before, path), value_in(after, path))
        for path in differing[:_MOST_FIELDS]
    ]
    return ChangedObject(change.verb, shown(change.subject), fields, omitted_fields=len(differing) - len(fields))


def _with_record_parsed(obj: JSON) -> JSON:
    """Replace a record's ConfigMap with the record, so that each of its values is a field."""
    with suppress(ValueError):
        record = json.loads(dig(obj, "data", RECORD_KEY, default=""))
        if isinstance(record, dict):
            return {key: value for key, value in record.items() if key != "version"}
    return obj
