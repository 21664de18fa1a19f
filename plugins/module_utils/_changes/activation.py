"""Hold and release one Workload, by its spec.active. Kueue then stops its work, or queues it again."""

from __future__ import annotations

from collections.abc import Callable

from .._base.objects import JSON
from .._base.resources import WORKLOAD
from .._kube import Writer
from .._kueue.workloads import Workload
from .._records.hold_mark import Hold, hold_annotation
from .as_listed import write_as_listed


def set_hold(
    writer: Writer, workload: Workload, hold: Hold | None, is_still_meant: Callable[[Workload], bool] = lambda _: True
) -> bool:
    """Deactivate a Workload and mark it with the hold, or with None activate it. Returns whether it is so now.

    That takes one request, unless the Workload has changed since it was read. `is_still_meant` is then asked about
    the version that would be written. A successor of the same name is never touched, and an earlier hold stays.
    """
    active = hold is None
    if workload.is_active == active:
        return True
    was_done_meanwhile = False

    def is_due(live: JSON) -> bool:
        nonlocal was_done_meanwhile
        current = Workload.of(live)
        was_done_meanwhile = current.is_active == active
        return not was_done_meanwhile and is_still_meant(current)

    wanted = {"metadata": {"annotations": hold_annotation(hold)}, "spec": {"active": active}}
    return write_as_listed(writer, WORKLOAD, workload.as_read, wanted, is_due) or was_done_meanwhile
