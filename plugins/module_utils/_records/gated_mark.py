"""What a gated job carries, so that a later call needs only its name. docs/architecture.md describes the format."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Self

from .._base.errors import Refused
from .._base.names import MANAGER
from .._base.objects import JSON, annotations_of, labels_of, name_of, namespace_of
from .._base.stored import ONLY_IF_SET, decode, encode
from .._kueue.kinds import JOB, RAY_CLUSTER, TRAIN_JOB
from .._kueue.labels import GATED_BY_ANNOTATION, gate_names

KUEUE_MODE = "kueue"
PLAIN_MODE = "plain"

_VERSION = 1

GATED_JOB_LABEL = f"{MANAGER}/gated-job"
PROJECT_LABEL = f"{MANAGER}/project"
MARK_ANNOTATION = GATE = f"{MANAGER}/dispatch"


@dataclass(frozen=True)
class Mark:
    gated: bool
    held: bool
    fingerprint: str
    runs: int = field(default=0, metadata=ONLY_IF_SET)
    """How many runs had ended when this was written. Its Workload then had that many `evictions`."""
    evictions: int = field(default=0, metadata=ONLY_IF_SET)
    stopped_at: str = field(default="", metadata=ONLY_IF_SET)
    """When the last of those runs ended."""

    @classmethod
    def of(cls, obj: JSON) -> Self | None:
        text = annotations_of(obj).get(MARK_ANNOTATION)
        if text is None or mode_of(obj) is None:
            return None
        return decode(cls, text, f"The annotation {MARK_ANNOTATION} of {namespace_of(obj)}/{name_of(obj)}", _VERSION)

    @classmethod
    def required_on(cls, obj: JSON) -> Self:
        if mark := cls.of(obj):
            return mark
        raise Refused(
            f"{obj['kind']} {namespace_of(obj)}/{name_of(obj)} exists, and gated_job did not create it. "
            "Choose another name, or delete it yourself."
        )

    def annotations(self, obj: JSON | None = None) -> JSON:
        stored = annotations_of(obj).get(MARK_ANNOTATION)
        return {MARK_ANNOTATION: json.dumps(json.loads(encode(self, stored, _VERSION)))}


def mode_of(obj: JSON) -> str | None:
    mode = labels_of(obj).get(GATED_JOB_LABEL)
    return mode if mode in (KUEUE_MODE, PLAIN_MODE) else None


def gates_of(obj: JSON) -> list[str]:
    return gate_names(annotations_of(obj).get(GATED_BY_ANNOTATION, ""))


GATED_KINDS = (JOB, RAY_CLUSTER, TRAIN_JOB)
"""The kinds that gated_job can hold back."""
