"""Kueue's metrics, as PromQL. The usage report, its dashboard and the alerts all build their queries here.

The names and labels are the same from Kueue 0.17 to 0.20.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

MINUTE_MS = 60_000
WORK_NAMESPACE = "work_namespace"
# How long scrapes may fail before a counter's next value is no longer compared with its last.
_MEMORY_SECONDS = 600
# A replica that does not lead reports the same queues, with figures that nothing keeps current.
_LEADER = 'replica_role!="follower"'


def equal_to(labels: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(f"{name}={_quoted(value)}" for name, value in labels.items())


def among(label: str, values: Iterable[str]) -> str:
    pattern = "|".join(re.sub(r"[^\w-]", lambda found: re.escape(found[0]), value) for value in values)
    return f"{label}=~{_quoted(pattern)}"


def with_work_namespace(series: str) -> str:
    """Put the namespace that a series is about into WORK_NAMESPACE. Prometheus renames a label that the target has."""
    for label in ("namespace", "exported_namespace"):
        series = f'label_replace({series}, "{WORK_NAMESPACE}", "$1", "{label}", "(.+)")'
    return series


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


@dataclass(frozen=True)
class Metrics:
    """Queries about one cluster. Each gives the same answer if a controller is scraped twice."""

    cluster: tuple[str, ...] = ()
    """Matchers that tell this cluster from others in the same Prometheus."""
    queues: tuple[str, ...] = ()
    """Matchers that choose ClusterQueues."""
    step_ms: int = MINUTE_MS
    """The time between two readings."""
    controllers: tuple[str, ...] = ()
    """Matchers that choose Kueue's processes. Without them, a count reads the start time of every process."""

    def series(self, metric: str, *matchers: str) -> str:
        """One of Kueue's metrics, as the leading controller reports it."""
        return self._selector(f"kueue_{metric}", *self.queues, _LEADER, *matchers)

    def active(self) -> str:
        """1 for a queue that admits, and 0 for one that does not. Kueue reports it under any configuration."""
        return self.series("cluster_queue_status", 'status="active"')

    def leaders(self) -> str:
        """A series for each leading controller, with the labels of its scrape."""
        return f"group without (cluster_queue, status, replica_role) ({self.active()})"

    def used(self, *matchers: str) -> str:
        """What admitted work holds. This and the quota need `metrics.enableClusterQueueResources`."""
        return self._amounts("cluster_queue_resource_usage", *matchers)

    def used_of_flavors(self, *matchers: str) -> str:
        return self._of_flavors("cluster_queue_resource_usage", *matchers)

    def borrowed(self) -> str:
        """What admitted work holds beyond the nominal quota of each flavor, in the queues that are in a cohort."""
        used = self.used_of_flavors('cohort!=""')
        return f"{used} - {self.quota_of_flavors()} > 0"

    def used_of_local_queues(self) -> str:
        """What the admitted work of each LocalQueue holds. Its ClusterQueue is not among the labels."""
        series = with_work_namespace(f"{self.series('local_queue_resource_usage')} > 0")
        return f"max by ({WORK_NAMESPACE}, name, flavor, resource) ({series})"

    def quota(self) -> str:
        return self._amounts("cluster_queue_nominal_quota")

    def quota_of_flavors(self) -> str:
        return self._of_flavors("cluster_queue_nominal_quota")

    def reserved_of_flavors(self) -> str:
        return self._of_flavors("cluster_queue_resource_reservation")

    def workloads(self, state: Literal["pending", "reserving_active", "admitted_active"]) -> str:
        """How many there are. Kueue may split them by status and by custom labels, so each scrape is summed first."""
        scrape = "cluster_queue, instance, job, prometheus_replica, replica"
        return f"max by (cluster_queue) (sum by ({scrape}) ({self.series(f'{state}_workloads')}))"

    def holders(self, state: Literal["reserving_active", "admitted_active"]) -> str:
        """How many Workloads hold quota, for every queue. Kueue writes no series for a queue that has had none."""
        return f"({self.workloads(state)} or 0 * max by (cluster_queue) ({self.active()}))"

    def admissions(self) -> str:
        return self.growth("admission_wait_time_seconds_count")

    def seconds_waited(self) -> str:
        """The query for the time that admitted work had waited."""
        return self.growth("admission_wait_time_seconds_sum")

    def wait_buckets(self) -> str:
        return self.growth("admission_wait_time_seconds_bucket", by=("le",))

    def evictions(self) -> str:
        """The query for evictions by reason.

        A preemption is an eviction for the reason Preempted, from the queue that lost the work.
        """
        return self.growth("evicted_workloads_total", by=("reason",), summing=("underlying_cause",))

    def growth(self, counter: str, by: tuple[str, ...] = (), summing: tuple[str, ...] = ()) -> str:
        """How much a counter has grown in one step, for each queue.

        Kueue creates a counter at its first event, and increase() misses all that a first sample holds. Here that
        sample counts in full, unless the controller ran unwatched before it, so that its events could be of any age.
        """
        kept = ", ".join(("cluster_queue", *by))
        each = ", ".join(("instance", kept, "priority_class", *summing))
        series, step = self.series(counter), f"offset {self.step_ms}ms"
        replicas = self._selector("kueue_cluster_queue_status", 'status="active"')
        start = self._selector("process_start_time_seconds", *self.controllers)

        def last_seen(selector: str) -> str:
            return f"last_over_time({selector}[{_MEMORY_SECONDS}s] {step})"

        now = f"max by ({each}) ({series})"
        # A counter that a good scrape did not show was zero. After a failed one, its last value stands.
        before = f"max by ({each}) ({series} {step} or ({last_seen(series)} unless on (instance) {replicas} {step}))"
        restarted = f"max by (instance) ({start}) != max by (instance) ({last_seen(start)})"
        # Where start times are not kept, a controller that follows another is taken to be new.
        follows = f"{replicas} and on () {last_seen(self.active())} unless on (instance) {start}"
        watched = f"{last_seen(replicas)} or {start} > time() - {_MEMORY_SECONDS} or ({follows})"
        grown = f"{now} - {before} >= 0 unless on (instance) {restarted}"
        return f"sum by ({kept}) (({grown}) or ({now} and on (instance) ({watched})))"

    def summed(self, query: str, window: str) -> str:
        """The sum of a query's readings, which are taken at the multiples of the step."""
        # Prometheus 2 takes both ends of a window, and 3 only one. With the offset, neither is a reading.
        return f"sum_over_time(({query})[{window}:{self.step_ms}ms] offset 1ms)"

    def hours(self, query: str, window: str) -> str:
        """An amount over time, such as GPU-hours."""
        return f"{self.summed(query, window)} * {self.step_ms} / 3600000"

    def _amounts(self, metric: str, *matchers: str) -> str:
        return f"sum by (cluster_queue, resource) ({self._of_flavors(metric, *matchers)})"

    def _of_flavors(self, metric: str, *matchers: str) -> str:
        return f"max by (cluster_queue, flavor, resource) ({self.series(metric, *matchers)})"

    def _selector(self, name: str, *matchers: str) -> str:
        return f"{name}{{{','.join((*self.cluster, *matchers))}}}"
