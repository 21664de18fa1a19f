"""The marks on an object of kueue_manifests or kueue_cohorts: its label, and the manifest that was last applied."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of, labels_of, name_of
from .._base.stored import decode, encode
from .names import MANIFEST_LABEL

APPLIED_MANIFEST_ANNOTATION = f"{MANAGER}/applied-manifest"


@dataclass(frozen=True)
class _AppliedManifest:
    manifest: dict[str, object]


def applied_manifest(live: JSON | None) -> JSON | None:
    """The manifest that the object was last written from, if any."""
    if live is None or (stored := annotations_of(live).get(APPLIED_MANIFEST_ANNOTATION)) is None:
        return None
    return decode(_AppliedManifest, stored, f"The annotation {APPLIED_MANIFEST_ANNOTATION} of {name_of(live)}").manifest


def manifest_annotation(manifest: JSON) -> dict[str, str]:
    return {APPLIED_MANIFEST_ANNOTATION: encode(_AppliedManifest(manifest))}


def is_from_manifest(obj: JSON | None) -> bool:
    return MANIFEST_LABEL in labels_of(obj)
