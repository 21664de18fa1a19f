"""Hold and release one Workload, by its spec.active. Kueue then stops its work, or queues it again."""

from __future__ import annotations

from collections.abc import Callable

from .._base.objects import JSON, uid_of
from .._base.resources import WORKLOAD
from .._kube import Writer
from .._kueue.workloads import Workload
from .._records.hold_mark import Hold, hold_annotation


def set_hold(
    writer: Writer, workload: Workload, hold: Hold | None, is_still_meant: Callable[[Workload], bool] = lambda _: True
) -> bool:
    """Deactivate a Workload and mark it with the hold, or with None activate it. Returns whether it is so now.

    That takes one request, unless the Workload has changed since it was read. `is_still_meant` is then asked about
    the version that would be written. A successor of the same name is never touched, and an earlier hold stays.
    """
    active, is_so = hold is None, False

    def wanted(live: JSON | None) -> JSON | None:
        nonlocal is_so
        if live is None or uid_of(live) != workload.uid:
            is_so = False
            return live and {}
        current = workload if live is known else Workload.of(live)
        is_so = current.is_active == active or is_still_meant(current)
        if current.is_active == active or not is_so:
            return {}
        return {"metadata": {"annotations": hold_annotation(hold)}, "spec": {"active": active}}

    known = workload.as_read
    writer.reconcile(WORKLOAD, workload.name, workload.namespace, wanted, known)
    return is_so
