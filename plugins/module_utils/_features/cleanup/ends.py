"""Keep a job's end on its namespaces, so that the grace period counts from it even when the Job is gone."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from ..._base.objects import JSON, annotations_of, is_terminating, name_of, uid_of
from ..._base.resources import NAMESPACE
from ..._base.stored import Damaged, decode, encode
from ..._hawk.job_names import ENDED_ANNOTATION
from ..._kube import Writer


@dataclass(frozen=True)
class _Ended:
    at: str


def noted_end(namespaces: Iterable[JSON]) -> datetime | None:
    return max(filter(None, map(_noted_on, namespaces)), default=None)


def has_note(namespace: JSON, moment: datetime) -> bool:
    return _noted_on(namespace) == moment


def note_end(writer: Writer, namespace: JSON, moment: datetime) -> None:
    """Write the end onto that very namespace, and never onto a successor that a resume has made."""

    def noted(live: JSON | None) -> JSON | None:
        if live is None:
            return None
        if uid_of(live) != uid_of(namespace) or is_terminating(live):
            return {}
        return {"metadata": {"annotations": {ENDED_ANNOTATION: encode(_Ended(moment.isoformat()))}}}

    writer.reconcile(NAMESPACE, name_of(namespace), None, noted, namespace)


def _noted_on(namespace: JSON) -> datetime | None:
    """Read the note of one namespace. One that is absent or damaged is written anew, which can only delay a removal."""
    text = annotations_of(namespace).get(ENDED_ANNOTATION, "")
    try:
        note = decode(_Ended, text, f"The annotation {ENDED_ANNOTATION} of namespace {name_of(namespace)}")
        return datetime.fromisoformat(note.at).astimezone(UTC)
    except (Damaged, ValueError):
        return None
