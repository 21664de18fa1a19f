"""What the notice on a waiting job says, and how urgent it is to write it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum, auto
from typing import NamedTuple, Self

from ..._base.errors import Refused
from ..._base.finding import Finding, Severity
from ..._base.names import MANAGER
from ..._base.objects import JSON, annotations_of, fingerprint
from ..._base.stored import decode
from ..._kueue.causes import Cause
from ..._live.work.work import Work

NOTICE_LABEL = NOTICE_ANNOTATION = f"{MANAGER}/notice"
# By default the API server drops an Event an hour after its last write. Passes can be half an hour apart.
_RENEW_SECONDS = 25 * 60
# A forecast is drawn by chance and drifts with the clock. It has changed when it moves by more than both of these.
_SAME_START_SECONDS, _SAME_START_PART = 300, 0.2
_SMALL_MOVE_PART = 0.1

# The findings of these causes speak only of the job, its namespace and its queue. Any other can name other work.
_SPEAKS_OF_ITSELF = frozenset(
    {
        *(Cause.PRIORITY_CLASS_MISSING, Cause.POD_GROUP_INCOMPLETE, Cause.POD_GROUP_MISMATCHED, Cause.FINALIZER),
        *(Cause.WORKLOAD_MISSING, Cause.WORKLOAD_FINISHED, Cause.NAMESPACE_NOT_ENROLLED, Cause.LOCAL_QUEUE_MISSING),
        *(Cause.LOCAL_QUEUE_MISMATCHED, Cause.CLUSTER_QUEUE_MISSING, Cause.GATED, Cause.DEACTIVATED),
        *(Cause.ROLLOUT_BLOCKED, Cause.EXCEEDS_BUDGET, Cause.RESOURCE_NOT_COVERED, Cause.NO_MATCHING_FLAVOR),
        *(Cause.EXCEEDS_TOPOLOGY, Cause.INADMISSIBLE, Cause.QUEUE_STALLED, Cause.AWAITING_CHECKS),
        *(Cause.AWAITING_APPROVAL, Cause.QUEUE_HELD, Cause.WAITING_FOR_WINDOW),
    }
)
_FOR_QUOTA = "It waits for quota in {queue}."
_WITHOUT_NAMES = {
    Cause.NEW: _FOR_QUOTA,
    Cause.WAITING_FOR_QUOTA: _FOR_QUOTA,
    Cause.WAITING_IN_VAIN: f"{_FOR_QUOTA} Other work is in its way, and will not end or start by itself.",
    Cause.BEHIND_UNREADY_WORK: "Kueue admits nothing while other admitted work has Pods that are not ready.",
    Cause.CLUSTER_QUEUE_INACTIVE: "ClusterQueue {queue} is not active, and admits nothing.",
    Cause.CONTROLLER_DOWN: "Kueue's controller is down, so nothing is admitted.",
}
_OTHERWISE = "It has not been admitted."


class Urgency(IntEnum):
    """The order in which notices are written, where the limit of a run does not allow for all."""

    FAULT = auto()
    MISLEADING = auto()
    """The notice that is there has another cause, or its job has started."""
    LACKING = auto()
    """There is none, it is about to expire, or its figures are far off."""
    SLIGHTLY_OFF = auto()
    LEFT_OVER = auto()
    """Its job has ended or gone."""


@dataclass(frozen=True)
class NoticeMark:
    """What a notice says, as it is stored beside its text. Times are in seconds since 1970."""

    written_at: int
    explanation: str
    """A fingerprint of the cause and its words."""
    position: int | None
    starts: dict[str, int]
    """Those of `expected` and `latest` that are known."""

    @classmethod
    def of(cls, event: JSON) -> Self | None:
        with suppress(Refused):
            return decode(cls, annotations_of(event).get(NOTICE_ANNOTATION, ""), NOTICE_ANNOTATION)
        return None


class Explanation(NamedTuple):
    """Why a job waits, in words that name nobody else's work."""

    cause: str
    words: str
    severity: Severity

    @classmethod
    def of(cls, work: Work, finding: Finding) -> Self:
        cause = Cause(finding.code)
        # The finding of preempted work begins with the queue that it gave way to.
        is_preempted = work.workload and work.workload.is_active and work.workload.preemption
        if cause in _SPEAKS_OF_ITSELF and not is_preempted:
            words = finding.what
        else:
            words = _WITHOUT_NAMES.get(cause, _OTHERWISE).format(queue=work.cluster_queue or "its queue")
        if finding.needs_someone:
            is_own_step = finding.is_users and cause in _SPEAKS_OF_ITSELF
            words += f" Next: {finding.next if is_own_step else 'ask whoever runs the queues'}."
        return cls(cause.published, words, finding.severity)

    @property
    def reason(self) -> str:
        """The cause as Kubernetes spells the reason of an Event."""
        return self.cause.title().replace("_", "")

    def marked(self, forecast: JSON, now: int) -> NoticeMark:
        starts_in = forecast["starts_in"] or {}
        starts = {key: now + starts_in[key] for key in ("expected", "latest") if starts_in.get(key) is not None}
        return NoticeMark(now, fingerprint(self.cause, self.words), forecast["position"], starts)

    def message(self, mark: NoticeMark) -> str:
        place = f" Position {mark.position} in line. {_start_text(mark.starts)}" if mark.position else ""
        if mark.starts and not mark.position:
            place = f" {_start_text(mark.starts)}"
        return f"{self.cause}: {self.words}{place}"


def urgency(severity: Severity, wanted: NoticeMark, present: NoticeMark | None) -> Urgency | None:
    """How urgent it is to write a notice, or None if the one that is there will do."""
    found = _difference(wanted, present) if present else Urgency.LACKING
    is_fault = severity is Severity.ERROR and found not in (None, Urgency.SLIGHTLY_OFF)
    return Urgency.FAULT if is_fault else found


def _difference(wanted: NoticeMark, present: NoticeMark) -> Urgency | None:
    now = wanted.written_at

    def has_moved(key: str) -> bool:
        if key not in wanted.starts or key not in present.starts:
            return True
        tolerance = max(_SAME_START_SECONDS, _SAME_START_PART * (wanted.starts[key] - now))
        return abs(wanted.starts[key] - present.starts[key]) > tolerance

    if wanted.explanation != present.explanation:
        return Urgency.MISLEADING
    place, earlier_place = wanted.position or 0, present.position or 0
    if (
        now - present.written_at > _RENEW_SECONDS
        or any(map(has_moved, wanted.starts | present.starts))
        or abs(place - earlier_place) > _SMALL_MOVE_PART * place
    ):
        return Urgency.LACKING
    return None if place == earlier_place else Urgency.SLIGHTLY_OFF


def _start_text(starts: dict[str, int]) -> str:
    told = {key: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC" for key, at in starts.items()}
    parts = [f"{words} {told[key]}" for key, words in (("expected", "about"), ("latest", "by")) if key in told]
    return f"Expected start: {', and '.join(parts) or 'unknown'}."
