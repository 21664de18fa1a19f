"""Count a subject's outstanding Jobs, and accept or reject one more."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..._base.errors import ClusterError, Refused
from ..._base.objects import JSON, uid_of
from ..._kube import Cluster, concurrently
from ..._kueue.kinds import JOB
from ..._records.events import EventLog
from .rules import GuardRequest, count_unavailable, decide


def enforce(request: GuardRequest, observed: int, event_log: EventLog) -> JSON:
    """Return an accepted or forced decision; raise a rejected one."""
    result = decide(request, observed)
    if "event" in result:
        event_log.add(result["event"], f"The decision was {result['decision']}")
    if "problem" in result:
        raise Refused(result["problem"]["detail"], **result)
    return result


def count_outstanding(cluster: Cluster, request: GuardRequest) -> int:
    """Count the user's unfinished runners. A count that fails raises the 503 problem."""

    def outstanding(labels: dict[str, str | bool]) -> set[str]:
        return {uid_of(job) for job in cluster.list(JOB, labels=labels) if request.counts(job)}

    with unavailable_on_failure():
        return len(set().union(*concurrently(outstanding, request.selectors)))


@contextmanager
def unavailable_on_failure() -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        problem = count_unavailable(str(error))
        raise ClusterError(problem["detail"], problem=problem) from None
