"""Name the work that a known bug of the installed Kueue gets the wrong quota for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...._base.errors import some_of
from ...._base.finding import Finding
from ...._base.objects import JSON, labels_of, name_of, namespace_of
from ...._kueue.kinds import JobKind
from ...._kueue.labels import QUEUE_LABEL
from ...._kueue.versions import KnownBug, KueueVersion


def bug_finding(version: KueueVersion, bug: KnownBug, *, is_ours: bool, more: str = "") -> Finding:
    step = "set kueue_chart_version" if is_ours else "have those who run this Kueue upgrade it"
    fixed = f"0.{version.minor}.{bug.fixed_in_patch}"
    return Finding.warning("known_bug", f"Kueue {version.text} {bug.effect}.{more}", f"{step} to {fixed} or newer")


class BugCheckup:
    """Collects the queued jobs that the bugs of one version touch. Show it every Job and StatefulSet."""

    def __init__(self, version: KueueVersion) -> None:
        self._version = version
        self._bugs = version.known_bugs
        self._touched: dict[KnownBug, list[str]] = defaultdict(list)

    def see_work(self, kind: JobKind, raw: JSON) -> None:
        for bug in self._bugs if QUEUE_LABEL in labels_of(raw) and not kind.ending(raw) else ():
            if bug.touches and bug.kind == kind.kind and bug.touches(raw):
                self._touched[bug].append(f"{kind.kind} {namespace_of(raw)}/{name_of(raw)}")

    def findings(self, *, is_ours: bool) -> Iterator[Finding]:
        for bug, names in self._touched.items():
            yield bug_finding(self._version, bug, is_ours=is_ours, more=f" That can affect {some_of(names)}.")
