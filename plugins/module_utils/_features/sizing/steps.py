"""The steps of a sizing run. Each is called again and again, and says what it waits for until it is done."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

from ..._base.errors import ClusterError, GatehouseError
from ..._base.objects import name_of
from ..._base.remedies import playbook
from ..._base.resources import NAMESPACE, WORKLOAD
from ..._base.text import duration
from ..._hawk.canary.checks import LiveChecks, run_and_sweep
from ..._hawk.canary.objects import CanarySettings
from ..._hawk.canary.policies import fitted_to_policies
from ..._hawk.canary.scratch import Scratch, scratch_objects
from ..._helm.command import Helm
from ..._kube import Change, Cluster, Writer
from ..._kueue.kinds import JOB, POD, STATEFUL_SET
from ..._live.controller.memory import memory_limit
from ..._live.controller.status import Controller, controller_lease, read_controller, webhook_obstacle
from ..._records.namespaces import why_terminating
from ..._records.records import ClusterRecord, TelemetryRecord
from ..._records.store import read_cluster_record
from . import scratch
from .metrics import read_memory
from .rules.backlog import PROBE_QUEUE, probe_job, trial_pod_metadata
from .rules.cursor import REMOVE, UNDER_LOAD, Cursor
from .rules.memory import in_mebibytes, is_too_close
from .rules.request import SizingRequest

BACKLOG = "the objects of a sizing run"

_BATCH = 250
# Running further ahead of Kueue would delay real work, and outrun the readings of its memory.
_MOST_UNSEEN = 1000


class StepFailed(GatehouseError):
    """A step of a sizing run failed for good. Looking again would not help."""


class Steps:
    # What the present look has seen.
    _controller: Controller
    _disturbance: str | None

    def __init__(self, writer: Writer, helm: Helm, request: SizingRequest, cursor: Cursor) -> None:
        self.writer = writer
        self.helm = helm
        self.request = request
        self.cursor = cursor

    def look(self) -> str | None:
        """Take the present step further. None if it is done."""
        self._controller = read_controller(self._cluster, self._installation.controller_namespace)
        self._disturbance = self.cursor.note_pods(self._controller.pods)
        self._measure()
        if self._disturbance:
            self._judge(self._disturbance)
        step: Callable[[], str | None] = getattr(self, f"_{self.cursor.step}")
        return step()

    def _prepare(self) -> str | None:
        return self._remove()

    def _park(self) -> str | None:
        backlog, cursor = self.request.backlog, self.cursor
        if cursor.created == 0:
            scratch.create_queues(self._cluster, backlog, self._installation.queues.names)
            self.writer.changes.append(Change(BACKLOG, None, vars(backlog)))
        parked = scratch.count_parked(self._cluster)
        cursor.note_count(parked, time.time())
        if cursor.created - parked < _MOST_UNSEEN:
            batch = range(cursor.created, min(cursor.created + _BATCH, backlog.workloads))
            scratch.create_work(self._cluster, [backlog.work(position, self._pods) for position in batch])
            cursor.created = batch.stop
        if min(cursor.created, parked) >= backlog.workloads:
            return None
        return f"{parked:,} of {backlog.workloads:,} wait in the test queues"

    def _hold(self) -> str | None:
        parked, wanted = scratch.count_parked(self._cluster), self.request.backlog.workloads
        if parked < wanted:
            return f"only {parked:,} of {wanted:,} wait in the test queues"
        return self._time_left(self.cursor.since)

    _watch = _hold

    def _admission(self) -> str | None:
        checks = LiveChecks(self._canary, TelemetryRecord())
        with_sandbox = STATEFUL_SET.framework in self._installation.frameworks
        try:
            with self._controller_lease():
                self._canary.sweep()
                run_and_sweep(checks, self._canary, with_sandbox=with_sandbox, with_outage=False)
        except ClusterError as error:
            raise StepFailed(str(error)) from None
        finally:
            self.cursor.checks = checks.states
        return None

    def _restart(self) -> str | None:
        cursor, controller = self.cursor, self._controller
        if not cursor.stopped_pods:
            with self._controller_lease():
                cursor.stopped_pods, cursor.since = [pod.name for pod in controller.pods], time.time()
                self._stop_old_pods()
        if any(pod.name in cursor.stopped_pods for pod in controller.pods):
            self._stop_old_pods()
            return "the old Pod is still there"
        if cursor.webhook_seconds is None:
            if not controller.is_serving or webhook_obstacle(self._cluster):
                return "the new Pod does not answer yet"
            cursor.webhook_seconds = round(time.time() - cursor.since, 1)
        probe = probe_job(self._pods)
        live = self._cluster.get(JOB, name_of(probe), PROBE_QUEUE)
        if live is None:
            scratch.create_work(self._cluster, [probe])
        if live is None or JOB.is_suspended(live):
            return "the new Pod answers, and has admitted nothing yet"
        cursor.admission_seconds = round(time.time() - cursor.since, 1)
        return None

    def _remove(self) -> str | None:
        left = scratch.leftovers(self._cluster)
        if not left:
            self._sweep_canary()
            return None
        scratch.delete(self._cluster, left)
        if self.cursor.count is None:
            self.writer.changes.append(Change(BACKLOG, {}, None))
        resource, first = left[0]
        workloads = self._cluster.count(WORKLOAD) if self._controller.is_serving else 0
        # Real work comes and goes too, so only a new low is progress.
        self.cursor.note_count(min(len(left) + workloads, self.cursor.count or len(left) + workloads), time.time())
        if not self._controller.is_serving:
            recover = playbook("recover", self.request.deployment)
            return f"only Kueue's controller can let the backlog go, and it is down. Run this beside it: {recover}"
        if resource is NAMESPACE and len(left) == 1:
            return why_terminating(first)
        return f"{len(left):,} {resource.plural} are left, and the cluster has {workloads:,} Workloads"

    def _settle(self) -> str | None:
        cursor = self.cursor
        if trouble := self._disturbance or self._controller.rollout_obstacle or webhook_obstacle(self._cluster):
            cursor.note_lapse(trouble)
            return f"not healthy: {trouble}"
        cursor.healthy_since = cursor.healthy_since or time.time()
        left = self._time_left(cursor.healthy_since)
        return f"{left}, counted again since this: {cursor.last_lapse}" if left and cursor.last_lapse else left

    def _judge(self, disturbance: str) -> None:
        advice = " Raise its limit in kueue_controller_resources, and run again." if self.cursor.oom_kills else ""
        failure = f"Kueue's controller did not stay up under the backlog: {disturbance}.{advice}"
        if self.cursor.step in UNDER_LOAD:
            raise StepFailed(failure)
        # Removing the backlog is load too, but must go on.
        if self.cursor.step == REMOVE and self.cursor.created and not self.cursor.failures:
            self.cursor.failures.append(failure)

    def _measure(self) -> None:
        try:
            size = read_memory(self._cluster, self._controller)
        except ClusterError as error:
            self.cursor.why_unmeasured = str(error)
            return
        self.cursor.note_memory(size)
        limit = self._controller.deployment and memory_limit(self._controller.deployment)
        if self.cursor.step in UNDER_LOAD and limit and is_too_close(size, limit):
            raise StepFailed(
                f"Kueue's controller uses {in_mebibytes(size)} of its limit of {limit}, so the run stopped before it "
                f"was killed. Raise the limit in kueue_controller_resources, to {limit * 2} say, and run again."
            )

    def _time_left(self, start: float) -> str | None:
        seconds = start + self.request.length_of(self.cursor.step) - time.time()
        return f"{duration(int(seconds))} to go" if seconds > 0 else None

    def _stop_old_pods(self) -> None:
        """Delete the controller's Pods from before the restart.

        All at once: a replica that stayed would take over warm, and hide the cold start.
        """
        for pod in self._controller.pods:
            if pod.name in self.cursor.stopped_pods and not pod.terminating:
                self.writer.reconcile(POD, pod.name, self._controller.namespace, None)

    def _sweep_canary(self) -> None:
        """Delete the canary's objects, which a run that was killed during the admission checks leaves behind."""
        if scratch_objects(self._canary.cluster):
            with self._controller_lease():
                self._canary.sweep()
            self.writer.changes.append(Change("the objects that an earlier canary left", {}, None))

    def _controller_lease(self) -> AbstractContextManager[None]:
        """Take the controller's Lease.

        Held only for moments, so that `recover` can rescue a controller that the backlog has killed.
        """
        seconds = self.request.lease_seconds
        return controller_lease(self._cluster, seconds).acquired(self.request.timeout + seconds)

    @property
    def _cluster(self) -> Cluster:
        return self.writer.cluster

    @cached_property
    def _installation(self) -> ClusterRecord:
        return read_cluster_record(self._cluster)

    @cached_property
    def _pods(self) -> CanarySettings:
        return fitted_to_policies(self._cluster, self.request.canary, trial_pod_metadata())

    @cached_property
    def _canary(self) -> Scratch:
        request = self.request
        return Scratch(self._cluster, self.helm, self._installation.queues, request.canary, request.canary_timeout)
