"""When one release of the controller may follow another, and whether the work came through unharmed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from ..._base.errors import some_of
from ..._base.objects import JSON, dig, name_of
from ..._kueue.versions import KueueVersion
from ..._kueue.workloads import Workload

# An operator asked for these evictions, as for preemption.
_DELIBERATE = frozenset({"ClusterQueueStopped", "Deactivated", "LocalQueueStopped"})


def skipped_minor_fault(installed: KueueVersion, wanted: KueueVersion) -> str | None:
    if not (installed.number and wanted.number) or installed.number[0] != wanted.number[0]:
        return None
    major, minor, target = *installed.number[:2], wanted.number[1]
    if abs(target - minor) <= 1:
        return None
    between = minor + (1 if target > minor else -1)
    return (
        f"kueue_chart_version is {wanted.text!r}, and this cluster runs {installed.text}. Go one minor version at a "
        f"time: roll out the newest {major}.{between} first."
    )


def untested_in_staging_fault(installed: KueueVersion, wanted: KueueVersion, staging: JSON | None) -> str | None:
    """Why production may not be changed yet. `staging` is what this run first tries on its other clusters."""
    if staging is None:
        return None
    if not staging["canary"]:
        return (
            "This would change Kueue in a production cluster before any canary. Set kueue_rollout_stage to canary or "
            "expand, or leave production out with --limit."
        )
    if wanted != installed and wanted.text not in staging["versions"]:
        return (
            f"kueue_chart_version is {wanted.text!r} for a production cluster, but for no other cluster in this run. "
            "Set it there too, so that the canary tries it first."
        )
    return None


def versions_by_crd(documents: Iterable[object]) -> dict[str, list[str]]:
    return {
        name_of(document): [version["name"] for version in document["spec"]["versions"]]
        for document in documents
        if isinstance(document, dict) and document.get("kind") == "CustomResourceDefinition"
    }


def storage_version(crd: JSON) -> str:
    """The version in which the API server stores what is written now."""
    return str(next(version["name"] for version in crd["spec"]["versions"] if version["storage"]))


def lost_versions(crd: JSON, offered: Collection[str]) -> list[str]:
    return [version for version in dig(crd, "status", "storedVersions", default=()) if version not in offered]


@dataclass(frozen=True)
class WorkBefore:
    """The work that reserved quota or waited before an upgrade. UIDs are shortened, as this passes between tasks."""

    reserved: dict[str, str]
    waiting_owners: list[str]

    @classmethod
    def of(cls, raw_workloads: Iterable[JSON]) -> Self:
        before = cls({}, [])
        for workload in map(Workload.of, raw_workloads):
            if workload.is_waiting and not workload.is_variant:
                before.waiting_owners.append(_short(workload.owner.uid))
            elif workload.reserved_in and not (workload.is_finished or workload.is_evicted or workload.is_variant):
                before.reserved[_short(workload.uid)] = _reserved_at(workload)
        return before

    def without(self, workload_uids: Collection[str]) -> WorkBefore:
        """Leave out the Workloads whose eviction was confirmed."""
        accepted = {*map(_short, workload_uids)}
        return WorkBefore({uid: at for uid, at in self.reserved.items() if uid not in accepted}, self.waiting_owners)

    def after(self, earlier: WorkBefore | None) -> WorkBefore:
        """Add the work from before an earlier upgrade, which was never checked."""
        if earlier is None:
            return self
        return WorkBefore(self.reserved | earlier.reserved, sorted({*self.waiting_owners, *earlier.waiting_owners}))

    def __bool__(self) -> bool:
        return bool(self.reserved or self.waiting_owners)

    def harm(self, started: Mapping[str, str], raw_workloads: Iterable[JSON]) -> Iterator[str]:
        """Say what an upgrade did to the work that was there before it.

        `started` describes, by UID, the work that is neither suspended nor gated. Read it before the Workloads.
        """
        evicted, covered = [], set()
        for workload in map(Workload.of, raw_workloads):
            if workload.reserved_in or workload.is_finished or workload.preemption:
                covered |= {owner.uid for owner in workload.owners}
            if self._was_evicted(workload):
                reason = workload.eviction_reason or "no reason given"
                evicted.append(f"{workload.owner.kind} {workload.namespace}/{workload.owner.name} ({reason})")
        waited = set(self.waiting_owners)
        escaped = [name for uid, name in started.items() if _short(uid) in waited and uid not in covered]
        if evicted:
            yield f"Admitted work was evicted: {some_of(evicted)}."
        if escaped:
            yield f"Work that waited runs without quota: {some_of(escaped)}."

    def _was_evicted(self, workload: Workload) -> bool:
        since = self.reserved.get(_short(workload.uid))
        is_deliberate = workload.preemption or workload.eviction_reason in _DELIBERATE
        if since is None or workload.is_finished or is_deliberate:
            return False
        # One that was admitted again already has a later time.
        return workload.is_evicted or (workload.reserved_in is not None and _reserved_at(workload) != since)


def _short(uid: str) -> str:
    return uid[-12:]


def _reserved_at(workload: Workload) -> str:
    return str(workload.reservation and workload.reservation.at)
