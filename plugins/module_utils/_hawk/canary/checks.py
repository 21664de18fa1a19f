"""The live checks. Each scratch queue has room for two Pods."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..._base.errors import ClusterError, GatehouseError
from ..._base.objects import condition_of, dig, has_condition
from ..._base.resources import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, WORKLOAD
from ..._changes.telemetry.run import telemetry_faults
from ..._changes.telemetry.scraping import accounts
from ..._kube import ApiError, Writer, needs, wait_until
from ..._kueue.chart import DEPLOYMENT_NAME
from ..._kueue.cluster_queue import Counts
from ..._kueue.jobs import is_unschedulable
from ..._kueue.kinds import DEPLOYMENT, JOB, POD, STATEFUL_SET
from ..._kueue.pods.containers import container_words
from ..._live.controller.status import CONTROLLER_LEASE_NEEDS, read_controller, wait_until_ready
from ..._records.records import TelemetryRecord
from ..._records.store import record_needs
from .objects import UNSCHEDULABLE, scratch_queue_name
from .scratch import Scratch, ScratchWork

CHECKS = (
    *("telemetry", "scan", "eval_set", "sandbox", "queueing", "priority", "cancellation", "unschedulable"),
    *("outage", "clean_up"),
)
_ADAPT = (
    "If this cluster needs another image or placement, "
    "set kueue_canary_image, kueue_canary_pod or kueue_canary_sandbox_values"
)


class LiveChecks:
    """The canary's checks in their order, and the state of each."""

    def __init__(self, scratch: Scratch, telemetry: TelemetryRecord) -> None:
        self._telemetry = telemetry
        self._scratch = scratch
        self._cluster = scratch.cluster
        self.states = dict.fromkeys(CHECKS, "not run")

    @contextmanager
    def check(self, name: str) -> Iterator[None]:
        try:
            yield
        except GatehouseError as error:
            self.states[name] = "failed"
            raise ClusterError(f"The canary's {name} check failed. {error}") from None
        self.states[name] = "passed"

    def run(self, *, with_sandbox: bool, with_outage: bool) -> None:
        scratch = self._scratch
        if accounts(self._telemetry):
            with self.check("telemetry"):
                faults = [*telemetry_faults(self._cluster, self._telemetry)]
                _expect(not faults, " ".join(faults))
        with self.check("scan"):
            scratch.prepare()
            scan = scratch.submit("scan", "scan", "low")
            self._wait(f"{scan} to run", lambda: _not_admitted(scan) or _not_running(scan))
        with self.check("eval_set"):
            eval_set = scratch.submit("eval-set", "eval-set", "medium")
            self._wait(f"{eval_set} to run", lambda: _not_admitted(eval_set) or _not_running(eval_set))
        if with_sandbox:
            with self.check("sandbox"):
                service = scratch.start_service(eval_set)
                self._wait(f"{service} to run", lambda: _not_admitted(service) or _not_running(service))
        with self.check("queueing"):
            low = self._submit_to_wait("low", behind=0)
            high = self._submit_to_wait("high", behind=1)
        with self.check("priority"):
            scratch.cancel(scan)
            self._wait("freed quota to be used", lambda: _not_admitted(low) and _not_admitted(high))
            _expect(_not_admitted(low), f"{low} was admitted ahead of {high}. Check the priority classes.")
        with self.check("cancellation"):
            scratch.cancel(low)
            self._wait(f"{low} to leave the queue", lambda: self._queue_differs(waiting=0))
        with self.check("unschedulable"):
            scratch.cancel(high)
            stuck = scratch.submit("unschedulable", "scan", "medium", UNSCHEDULABLE)
            self._wait(f"{stuck} to show as unschedulable", lambda: _not_admitted(stuck) or _not_unschedulable(stuck))
        if with_outage:
            with self.check("outage"):
                self._drill(eval_set)

    def _submit_to_wait(self, priority: str, behind: int) -> ScratchWork:
        work = self._scratch.submit(priority, "scan", priority)
        self._wait(f"{work} to queue", lambda: self._queue_differs(waiting=behind + 1))
        _expect(work.pod() is None, f"{work} started although its queue is full.")
        return work

    def _queue_differs(self, waiting: int) -> str | None:
        queue = self._cluster.get(CLUSTER_QUEUE, scratch_queue_name("runners"))
        pending, _reserving, admitted = Counts.in_status(queue)
        return (
            None if (pending, admitted) == (waiting, 2) else f"its queue has {pending} waiting and {admitted} admitted"
        )

    def _drill(self, running: ScratchWork) -> None:
        pod = dig(running.pod(), "metadata", "uid")
        with self._controller_stopped():
            outsider = self._scratch.start_unenrolled("outage")
            self._wait(f"{outsider} to run while Kueue is down", lambda: _not_running(outsider))
            self._wait("enrolled namespaces to refuse new Jobs", lambda: self._accepts_jobs(running.namespace))
        _expect(dig(running.pod(), "metadata", "uid") == pod, f"{running} lost its Pod in the outage.")
        self._wait(f"{running} to stay admitted", lambda: _not_admitted(running))

    def _accepts_jobs(self, namespace: str) -> str | None:
        try:
            self._cluster.create(JOB, self._scratch.unlabelled_job("probe", namespace), dry_run=True, attempts=1)
        except ApiError as error:
            return None if "webhook" in str(error) else str(error)
        return "a Job would get past the quota while Kueue is down"

    @contextmanager
    def _controller_stopped(self) -> Iterator[None]:
        """Scale Kueue's controller to zero, and back afterwards.

        If the run is killed in between, the next rollout sees the replica count as drift, and restores it.
        """
        controller = read_controller(self._cluster)
        namespace, writer = controller.namespace, Writer(self._cluster, check_mode=False)
        replicas = dig(controller.deployment, "spec", "replicas")
        try:
            writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, namespace, {"spec": {"replicas": 0}})
            self._wait("the controller to stop", lambda: "it runs" if read_controller(self._cluster).pods else None)
            yield
        finally:
            writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, namespace, {"spec": {"replicas": replicas}})
            wait_until_ready(self._cluster, namespace, self._scratch.timeout)

    def _wait(self, goal: str, obstacle: Callable[[], str | None]) -> None:
        wait_until(goal, obstacle, self._scratch.timeout)


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ClusterError(otherwise)


def _not_admitted(work: ScratchWork) -> str | None:
    workload = work.workload()
    if workload is None:
        return "Kueue has made no Workload for it"
    if workload.is_admitted:
        return None
    return f"it is not admitted ({workload.quota_message or 'Kueue gives no reason'})"


def _not_running(work: ScratchWork) -> str | None:
    pod = work.pod()
    if pod is None:
        refusal = work.pod_refusal()
        return f"it has no Pod, and a dry run of one fails. {refusal} {_ADAPT}" if refusal else "it has no Pod"
    # A Pod is Running also while one of its containers crashes again and again.
    if has_condition(pod, "Ready"):
        return None
    containers = dig(pod, "status", "containerStatuses", default=())
    states = (f"container {each['name']} {container_words(each)}" for each in containers if not each.get("ready"))
    why = condition_of(pod, "PodScheduled").get("message") or "; ".join(states)
    return f"its Pod is {dig(pod, 'status', 'phase')} and not ready{f' ({why})' if why else ''}. {_ADAPT}"


def _not_unschedulable(work: ScratchWork) -> str | None:
    return None if is_unschedulable(work.pod() or {}) else "the scheduler has not reported on its Pod"


CANARY_NEEDS = [
    *needs("create delete", NAMESPACE, CLUSTER_QUEUE, LOCAL_QUEUE, JOB, STATEFUL_SET),
    *needs("list", POD, WORKLOAD),
    *CONTROLLER_LEASE_NEEDS,
    *record_needs("stages"),
]


def run_and_sweep(checks: LiveChecks, scratch: Scratch, *, with_sandbox: bool, with_outage: bool) -> None:
    failures = []
    try:
        checks.run(with_sandbox=with_sandbox, with_outage=with_outage)
    except ClusterError as error:
        failures.append(str(error))
    try:
        with checks.check("clean_up"):
            scratch.sweep()
    except ClusterError as error:
        failures.append(f"{error} The next rollout removes them.")
    if failures:
        raise ClusterError(" ".join(failures), checks=checks.states)
