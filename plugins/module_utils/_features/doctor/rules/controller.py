"""What the doctor makes of Kueue's version and settings, and of namespaces that do not go."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ...._base.errors import some_of
from ...._base.finding import Finding
from ...._base.objects import JSON, is_terminating, name_of, seconds_since
from ...._kueue.cluster_queue import ClusterQueue
from ...._kueue.versions import PODS_READY_WARNING, KueueVersion
from ...._site.controller.promises import LiveKueue
from ...._site.remedies import REINSTALL

_STUCK_SECONDS = 300
_CONCURRENT_GATE = "ConcurrentAdmission"


def known_bugs(version: KueueVersion) -> Iterator[Finding]:
    for bug in version.known_bugs:
        step = f"set kueue_chart_version to 0.{version.minor}.{bug.fixed_in_patch} or newer"
        yield Finding.warning("known_bug", f"Kueue {version.text} {bug.effect}.", step)


def setting_findings(live: LiveKueue, queues: Sequence[ClusterQueue], *, is_ours: bool) -> Iterator[Finding]:
    if live.waits_for_pods_ready:
        step = "remove it from kueue_controller_config" if is_ours else "have those who run this Kueue turn it off"
        yield Finding.warning("wait_for_pods_ready", PODS_READY_WARNING, f"{step}, unless that is wanted")
    concurrent = [queue.name for queue in queues if queue.concurrent_admission]
    if concurrent and not live.has_gate(_CONCURRENT_GATE):
        yield Finding(
            "concurrent_admission_off",
            f"Kueue ignores the concurrent admission of {some_of(concurrent)}: its gate {_CONCURRENT_GATE} is off.",
            REINSTALL if is_ours else "have those who run this Kueue turn that gate on",
        )


def stuck_namespaces(namespaces: Iterable[JSON]) -> list[str]:
    return [
        name_of(each)
        for each in namespaces
        if is_terminating(each) and seconds_since(each["metadata"]["deletionTimestamp"]) > _STUCK_SECONDS
    ]
