"""Ask the API server what it would make of an object, without storing it."""

from __future__ import annotations

from .._base.errors import InvalidInput
from .._base.objects import JSON, merged, name_of
from .._base.resources import Resource
from .api_errors import ApiError
from .cluster import Cluster
from .requests import Request

_INVALID = (400, 422)
_REHEARSAL_ATTEMPTS = 3


def rehearse(cluster: Cluster, resource: Resource, obj: JSON, namespace: str | None) -> JSON:
    """What the API server and its webhooks would store. A misspelt field is refused, and not dropped."""
    subject = resource.describe(name_of(obj))
    typed = {"apiVersion": resource.api_version, "kind": resource.kind} | obj
    request = Request(
        "POST",
        resource.path(namespace=namespace),
        f"try out {subject}",
        query={"dryRun": "All", "fieldValidation": "Strict"},
        # Under its own name it could meet the object that it is to replace.
        body=merged(typed, {"metadata": {"name": None, "generateName": "dry-run-", "namespace": namespace}}),
        attempts=_REHEARSAL_ATTEMPTS,
    )
    try:
        return cluster.send(request)
    except ApiError as error:
        if error.status in _INVALID:
            raise InvalidInput(f"{error} Correct that field.") from None
        raise
