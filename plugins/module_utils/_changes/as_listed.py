"""Write to the very object that was listed, in one request."""

from __future__ import annotations

from collections.abc import Callable

from .._base.objects import JSON, name_of, namespace_of, uid_of
from .._base.resources import Resource
from .._kube import Writer


def write_as_listed(
    writer: Writer,
    resource: Resource,
    listed: JSON,
    wanted: JSON | None,
    is_still_meant: Callable[[JSON], bool] = lambda _: True,
) -> bool:
    """Change an object, or with None delete it, and say whether that was done. A successor of its name is left alone.

    `listed` needs only the metadata, and the fields that change. If the object has changed since it was listed,
    `is_still_meant` is asked about the version that would be written.
    """
    is_meant = False

    def decision(live: JSON | None) -> JSON | None:
        nonlocal is_meant
        is_meant = live is listed or (live is not None and uid_of(live) == uid_of(listed) and is_still_meant(live))
        return wanted if is_meant else live and {}

    writer.reconcile(resource, name_of(listed), namespace_of(listed), decision, listed)
    return is_meant
