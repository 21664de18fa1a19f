"""Whether the collection created one of Kueue's objects or adopted it. Only what it created is ever deleted."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of, dig, name_of
from .._base.stored import decode, encode

ORIGIN_ANNOTATION = f"{MANAGER}/origin"


@dataclass(frozen=True)
class _Origin:
    adopted: bool


def is_adopted(live: JSON) -> bool:
    """Whether someone else created the object. Without our mark, it is theirs unless its managedFields disprove it."""
    if (stored := annotations_of(live).get(ORIGIN_ANNOTATION)) is not None:
        return decode(_Origin, stored, f"The annotation {ORIGIN_ANNOTATION} of {name_of(live)}").adopted
    # An entry has the time of its manager's last write.
    last_written = _our_entry(live).get("time")
    is_as_created = last_written is not None and last_written <= live["metadata"]["creationTimestamp"]
    return not (is_as_created or _has_our_spec(live))


def origin_annotation(live: JSON) -> dict[str, str]:
    """The mark to add with a write, unless the object has one or its managedFields will go on telling its origin."""
    if ORIGIN_ANNOTATION in annotations_of(live) or _has_our_spec(live):
        return {}
    return {ORIGIN_ANNOTATION: encode(_Origin(is_adopted(live)))}


def _has_our_spec(live: JSON) -> bool:
    """Whether the collection created the field `spec` itself. That stays on record, whoever edits what is in it."""
    fields = dig(_our_entry(live), "fieldsV1", "f:spec")
    return fields is not None and (not fields or "." in fields)


def _our_entry(live: JSON) -> JSON:
    entries = dig(live, "metadata", "managedFields", default=())
    return next((each for each in entries if each.get("manager") == MANAGER and not each.get("subresource")), {})
