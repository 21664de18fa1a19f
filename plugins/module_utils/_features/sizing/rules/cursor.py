"""How far a sizing run has come and what it has seen. One poll hands this to the next."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ...._kueue.health import ControllerPod

STEPS = ("prepare", "park", "hold", "admission", "restart", "watch", "remove", "settle")
PREPARE, PARK, HOLD, ADMISSION, RESTART, WATCH, REMOVE, SETTLE = STEPS
UNDER_LOAD = (PARK, HOLD, ADMISSION, RESTART, WATCH)
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"


@dataclass
class Cursor:
    steps_left: list[str]
    since: float
    """When this step began, or last got further."""
    lease_holder: str | None = None
    outcomes: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    count: int | None = None
    """What this step measures its progress in."""
    created: int = 0
    healthy_since: float | None = None
    refused_since: float | None = None
    last_lapse: str | None = None
    restarts_of_pod: dict[str, int] = field(default_factory=dict)
    stopped_pods: list[str] = field(default_factory=list)

    version: str | None = None
    memory_limit: str | None = None
    peaks: dict[str, int] = field(default_factory=dict)
    why_unmeasured: str | None = None
    restarts: int = 0
    oom_kills: int = 0
    webhook_seconds: float | None = None
    admission_seconds: float | None = None
    checks: dict[str, str] = field(default_factory=dict)

    @property
    def step(self) -> str:
        return self.steps_left[0]

    def passed(self, now: float) -> None:
        self._end_step(PASSED, self.steps_left[1:], now)

    def failed(self, why: str, now: float) -> None:
        """Note a failure, and go on to the cleanup.

        Whatever goes wrong under the backlog, the backlog is still removed.
        """
        self.failures.append(why)
        self._end_step(FAILED, [REMOVE, SETTLE] if self.step in UNDER_LOAD else [], now)

    def note_count(self, count: int, now: float) -> None:
        if count != self.count:
            self.count, self.since = count, now

    def note_lapse(self, trouble: str) -> None:
        """Note that the controller was not healthy. The healthy period must be unbroken, so it starts again."""
        if self.healthy_since is not None:
            self.healthy_since, self.last_lapse = None, trouble

    def note_memory(self, size: int) -> None:
        self.peaks[self.step] = max(size, self.peaks.get(self.step, 0))

    def note_pods(self, pods: Collection[ControllerPod]) -> str | None:
        """What has happened to the controller since the last look, apart from the restart that was asked for."""
        present = {pod.name: pod for pod in pods if not pod.terminating and pod.name not in self.stopped_pods}
        events = [*self._events(present)]
        self.restarts_of_pod = {name: pod.restarts for name, pod in present.items()}
        return "; ".join(events) or None

    def _events(self, present: dict[str, ControllerPod]) -> Iterator[str]:
        for name in sorted(self.restarts_of_pod.keys() - present.keys() - {*self.stopped_pods}):
            yield f"Pod {name} went away"
        for name, pod in present.items():
            if (more := pod.restarts - self.restarts_of_pod.get(name, 0)) > 0:
                self.restarts += more
                self.oom_kills += pod.oom_killed
                yield f"Pod {name} {'was killed for lack of memory' if pod.oom_killed else 'restarted'}"

    def _end_step(self, outcome: str, steps_left: list[str], now: float) -> None:
        self.outcomes[self.step] = outcome
        self.steps_left, self.since, self.count = steps_left, now, None
