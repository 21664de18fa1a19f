"""Keep the work from before an upgrade in the cluster, so that the next run can make a killed run's check.

The record exists only while an upgrade is under way, and so is no change to report.
"""

from __future__ import annotations

from itertools import islice

from ..._changes.release_state import ReleaseState
from ..._kube import Cluster, Writer
from ..._records.records import UpgradeRecord
from ..._records.store import read_upgrade_record, update_upgrade_record
from .rules import WorkBefore

# Both lists together then fill about two thirds of a ConfigMap.
MOST_REMEMBERED = 10_000


def as_record(work: WorkBefore, revision: int) -> UpgradeRecord:
    reserved = dict(islice(work.reserved.items(), MOST_REMEMBERED))
    return UpgradeRecord(revision, reserved, work.waiting_owners[:MOST_REMEMBERED])


def remember_work(state: ReleaseState, work: WorkBefore) -> None:
    record = as_record(work, state.working.number) if work and state.working else None
    update_upgrade_record(Writer(state.cluster, check_mode=False), record)


def unchecked_work(state: ReleaseState) -> WorkBefore | None:
    """The work from before an upgrade that Helm has applied, and that no run has checked."""
    if state.working is None or state.working == state.latest:
        return None
    record = read_upgrade_record(state.cluster)
    is_current = record and record.revision == state.working.number
    return WorkBefore(record.reserved, record.waiting_owners) if record and is_current else None


def forget_work(cluster: Cluster) -> None:
    update_upgrade_record(Writer(cluster, check_mode=False), None)
