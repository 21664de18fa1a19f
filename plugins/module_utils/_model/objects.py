"""Read the fields that all Kubernetes objects share."""

from __future__ import annotations

from .._json import JSON, dig


def name_of(obj: JSON) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: JSON) -> str:
    return str(obj["metadata"]["namespace"])


def labels_of(obj: JSON | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def annotations_of(obj: JSON | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "annotations", default={}))


def is_terminating(obj: JSON) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def condition_of(obj: JSON | None, kind: str) -> JSON:
    """The status condition of that type, or an empty mapping."""
    conditions: list[JSON] = dig(obj, "status", "conditions", default=[])
    return next((condition for condition in conditions if condition.get("type") == kind), {})


def has_condition(obj: JSON | None, kind: str) -> bool:
    return condition_of(obj, kind).get("status") == "True"


def is_finished_job(job: JSON) -> bool:
    return has_condition(job, "Complete") or has_condition(job, "Failed")
