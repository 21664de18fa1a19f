"""The only code that talks to a cluster. Other layers import it from here."""

from __future__ import annotations

from .api_errors import ApiError, Conflict, Forbidden, NotFound, NotServed
from .cluster import FEW, Cluster, Labels, OtherThan, concurrently, read_ahead
from .permissions import Need, missing_permissions, needs, require_permissions
from .prefetching import Read, prefetch, read_afresh
from .reconcile import Change, Decision, Writer
from .rehearsal import rehearse
from .requests import Request
from .waiting import TimedOut, wait_until

__all__ = [
    "FEW",
    "ApiError",
    "Change",
    "Cluster",
    "Conflict",
    "Decision",
    "Forbidden",
    "Labels",
    "Need",
    "NotFound",
    "NotServed",
    "OtherThan",
    "Read",
    "Request",
    "TimedOut",
    "Writer",
    "concurrently",
    "missing_permissions",
    "needs",
    "prefetch",
    "read_afresh",
    "read_ahead",
    "rehearse",
    "require_permissions",
    "wait_until",
]
