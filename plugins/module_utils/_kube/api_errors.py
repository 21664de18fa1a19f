"""Turn the API server's refusals into errors that code can tell apart and people can act on."""

from __future__ import annotations

import json
import re
import time

from .._base.errors import ClusterError
from .._base.objects import JSON, dig
from .connection import Reply

# An API server that has just started refuses everyone until it has loaded the roles.
_STARTING_SECONDS = 30
_LACKS_PERMISSION = re.compile(r'User ".*" cannot ')
APPLY_RBAC_AGAIN = "After an upgrade of the collection, apply its rbac/ folder again"


class ApiError(ClusterError):
    """An HTTP error. `uncertain` means that an earlier attempt at the same request may have taken effect."""

    def __init__(self, message: str, *, reply: Reply, uncertain: bool = False) -> None:
        super().__init__(message)
        self.reply = reply
        self.status = reply.status
        self.uncertain = uncertain


class Forbidden(ApiError):
    """The credentials lack a permission, or an admission rule denied the request."""


class NotFound(ApiError):
    """The object does not exist."""


class NotServed(ApiError):
    """The cluster does not have this kind of object at all."""


class Conflict(ApiError):
    """The object changed since it was read, or exists already."""

    @property
    def name(self) -> str:
        return str(dig(_status_object(self.reply.body), "details", "name", default=""))


class PageExpired(ApiError):
    """A list's continue token is too old."""


def is_lack_of_permission(error: ApiError) -> bool:
    """Whether a role forbids the request, and no admission rule."""
    return isinstance(error, Forbidden) and _LACKS_PERMISSION.search(str(error)) is not None


def refused_since(error: Exception, earlier: float | None) -> float | None:
    """The time since which the credentials have been refused, for a wait that polls."""
    is_refusal = isinstance(error, ApiError) and error.status in (401, 403)
    return (earlier or time.time()) if is_refusal else None


def is_final(error: Exception, refusals_began: float | None) -> bool:
    """Whether polling on would not mend it."""
    if refusals_began:
        return time.time() - refusals_began > _STARTING_SECONDS
    return not isinstance(error, ClusterError) or (isinstance(error, ApiError) and error.status in (400, 422))


def error_for(reply: Reply, action: str, server: str, *, uncertain: bool) -> ApiError:
    status = _status_object(reply.body)
    said = str(status.get("message") or f"HTTP {reply.status}").rstrip(".")[:600]
    kind: type[ApiError] = ApiError
    if reply.status == 401:
        said = f"{server} does not accept the credentials. Log in again, or check kueue_kubeconfig and kueue_context"
    elif reply.status == 403:
        kind = Forbidden
        if _LACKS_PERMISSION.search(said):
            said += f". Grant that permission, or use credentials that have it. {APPLY_RBAC_AGAIN}"
    elif reply.status == 404 and dig(status, "details", "name"):
        kind = NotFound
    elif reply.status == 404:
        kind, said = NotServed, f"{server} does not serve that kind of object"
    elif reply.status == 409:
        kind = Conflict
    elif reply.status == 410:
        kind = PageExpired
    elif "failed calling webhook" in said and "kb.io" in said:
        said = f"Kueue's webhook does not answer, so its controller is probably down ({said})"
    return kind(f"Could not {action}: {said}.", reply=reply, uncertain=uncertain)


def _status_object(body: bytes) -> JSON:
    """The Status object in a reply, or an empty one. A proxy's HTML page is never shown."""
    try:
        status = json.loads(body)
    except ValueError:
        return {}
    return status if isinstance(status, dict) and status.get("kind") == "Status" else {}
