"""Put a change of Kueue's release through the review, and keep the record that the next review goes by."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..._changes.release_state import ReleaseState
from ..._changes.review.controller import review_controller
from ..._changes.review.controller_change import ControllerChange
from ..._changes.review.verdict import Review
from ..._kube import Writer
from ..._live.controller.status import read_controller
from ..._records.records import ClusterRecord
from ..._records.store import update_cluster_record


def review_release(
    state: ReleaseState, review: Review, warn: Callable[[str], None], *, values_change: bool
) -> set[str]:
    """Refuse a change whose harm is not confirmed. Returns the UIDs of the Workloads that it may evict."""
    if not _is_reviewed(state, values_change=values_change):
        return set()
    may_be_evicted = review_controller(ControllerChange(state), review, warn)
    review.conclude()
    return may_be_evicted


def _is_reviewed(state: ReleaseState, *, values_change: bool) -> bool:
    """Whether there is a change to review. A first install is none, nor is restoring a controller that is down."""
    record = state.record
    has_lost_record = record.owner is None and state.installed is not None
    if not (has_lost_record or (record.controller and not record.is_external)):
        return False
    if values_change:
        return True
    has_edited_config = "config" in state.drift and state.drift["config"][0] is not None
    return has_edited_config and read_controller(state.cluster, state.spec.namespace).is_serving


def keep_set_by(writer: Writer, state: ReleaseState) -> None:
    """Record which variable sets what, if that changed while the release did not."""

    def current(record: ClusterRecord) -> ClusterRecord:
        if record.controller is None or record.controller.set_by is None:
            return record
        return replace(record, controller=replace(record.controller, set_by=state.spec.set_by))

    if current(state.record) != state.record:
        update_cluster_record(writer, current)
