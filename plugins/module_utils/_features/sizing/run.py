"""Start a sizing run, and take it further one poll at a time. The action plugin prints in between."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict

from ..._base.errors import ClusterError, GatehouseError, Refused, raise_faults
from ..._base.objects import JSON
from ..._base.resources import RESOURCE_FLAVOR, SERVICE_ACCOUNT, WORKLOAD
from ..._hawk.canary.checks import CANARY_NEEDS
from ..._helm.command import Helm
from ..._kube import Change, Cluster, Need, Writer, needs, require_permissions
from ..._kube.api_errors import is_final, refused_since
from ..._kube.lease import Lease, LeaseLost
from ..._kueue.health import version_of
from ..._kueue.kinds import POD
from ..._live.controller.memory import estimated_memory, memory_limit
from ..._live.controller.status import Controller, read_controller
from ..._records.names import RECORD_NAMESPACE
from ..._records.store import read_cluster_record, require_recorded_owner
from . import scratch
from .metrics import read_memory
from .report import sizing_result
from .rules.cursor import HOLD, PARK, PASSED, REMOVE, RESTART, SETTLE, WATCH, Cursor
from .rules.memory import in_mebibytes
from .rules.request import SizingRequest
from .steps import BACKLOG, Steps

_LEASE = "sizing"
_SECONDS_BETWEEN_LOOKS = {PARK: 0.2, RESTART: 0.2, HOLD: 2.0, WATCH: 2.0, SETTLE: 2.0}


def start(writer: Writer, request: SizingRequest, warn: Callable[[str], None]) -> JSON:
    """Check the cluster and the permissions. The result holds a cursor if there is to be a poll."""
    cluster = writer.cluster
    record = read_cluster_record(cluster)
    if record.published_queues is None and (writer.check_mode or request.clean_up_only):
        warn("The install stage has not passed on this cluster, and sizing needs that.")
        return sizing_result(request, Cursor([], time.time()))
    require_recorded_owner(record, request.deployment)
    controller = read_controller(cluster, record.controller_namespace)
    is_ours = not record.is_external
    cursor = Cursor(request.steps(controller_is_ours=is_ours), time.time())
    cursor.restarts_of_pod = {pod.name: pod.restarts for pod in controller.pods}
    if not request.clean_up_only:
        deployment = _require_healthy(controller)
        raise_faults(request.backlog.integration_faults(record.frameworks))
        scratch.require_free_names(cluster, request.backlog)
        limit = memory_limit(deployment)
        cursor.version, cursor.memory_limit = version_of(deployment), None if limit is None else str(limit)
    require_permissions(cluster, "run sizing", _needs(cursor, controller))
    news = [] if request.clean_up_only else [*_cautions(cluster, request, controller)]
    if writer.check_mode:
        writer.changes += _planned_changes(cluster, request, cursor, controller)
        return sizing_result(request, cursor) | {"news": news}
    lease = Lease(cluster, _LEASE, RECORD_NAMESPACE, request.lease_seconds)
    # One that a killed run left has run out by then.
    lease.acquire(request.lease_seconds + 2)
    cursor.lease_holder, cursor.since = lease.holder, time.time()
    return {"news": news, "cursor": asdict(cursor)}


def poll(connect: Callable[[], tuple[Writer, Helm]], request: SizingRequest, cursor: Cursor) -> JSON:
    """Take a sizing run further from its cursor.

    Connecting can fail like any look, because it checks the cluster's identity.
    """
    step, known_failures = cursor.step, len(cursor.failures)
    try:
        progress = _work(*connect(), request, cursor)
        cursor.refused_since = None
    except LeaseLost:
        # The objects are the other run's now.
        raise
    except GatehouseError as error:
        progress = _after(error, request, cursor)
    if progress and time.time() > cursor.since + request.length_of(step) + request.timeout:
        cursor.failed(_overdue(step, progress, request), time.time())
        progress = None
    if not cursor.steps_left:
        return _finish(connect, request, cursor)
    news = [f"FAILED: {failure}" for failure in cursor.failures[known_failures:]]
    peak = f"; memory up to {in_mebibytes(cursor.peaks[step])}" if progress and step in cursor.peaks else ""
    return {"progress": f"{cursor.step}: {progress or 'starting'}{peak}", "news": news, "cursor": asdict(cursor)}


def _work(writer: Writer, helm: Helm, request: SizingRequest, cursor: Cursor) -> str | None:
    """Look until the step is done, or it is time to print."""
    until = time.monotonic() + request.interval
    steps = Steps(writer, helm, request, cursor)
    lease = _lease(writer.cluster, request, cursor)
    lease.renew()
    with lease.kept_alive():
        while progress := steps.look():
            time.sleep(_SECONDS_BETWEEN_LOOKS.get(cursor.step, 1.0))
            if time.monotonic() >= until:
                return progress
    cursor.passed(time.time())
    return None


def _after(error: GatehouseError, request: SizingRequest, cursor: Cursor) -> str | None:
    """Note a failed poll in the cursor, and return the progress to show.

    A run outlasts an outage of the API server, and counts none of it as healthy.
    """
    cursor.refused_since = refused_since(error, cursor.refused_since)
    if is_final(error, cursor.refused_since):
        cursor.failed(str(error), time.time())
        return None
    cursor.note_lapse(str(error))
    time.sleep(1)
    return f"unknown. {error}"


def _overdue(step: str, progress: str, request: SizingRequest) -> str:
    if step == SETTLE:
        return f"The controller was not healthy for {request.healthy_seconds} seconds on end ({progress})."
    return f"The step {step} got no further in {request.timeout} seconds ({progress})."


def _finish(connect: Callable[[], tuple[Writer, Helm]], request: SizingRequest, cursor: Cursor) -> JSON:
    # A Lease that cannot be released runs out, which must not hide the outcome.
    with suppress(ClusterError):
        _lease(connect()[0].cluster, request, cursor).release()
    result = sizing_result(request, cursor)
    if not cursor.failures:
        return result
    is_clean = cursor.outcomes.get(REMOVE) == PASSED
    state = "Its objects are removed." if is_clean else f"Its objects may be left. Next: {request.clean_up_command}"
    raise GatehouseError(" ".join([*cursor.failures, state]), **result)


def _lease(cluster: Cluster, request: SizingRequest, cursor: Cursor) -> Lease:
    return Lease(cluster, _LEASE, RECORD_NAMESPACE, request.lease_seconds, cursor.lease_holder)


def _require_healthy(controller: Controller) -> JSON:
    if controller.deployment is None or controller.rollout_obstacle:
        raise Refused(
            f"Kueue's controller is not ready ({controller.rollout_obstacle}), so it is not safe to load it. "
            "Run gatehouse.kueue.recover for the cluster's owner to bring it back."
        )
    return controller.deployment


def _needs(cursor: Cursor, controller: Controller) -> Iterator[Need]:
    yield from (*CANARY_NEEDS, *needs("list delete", RESOURCE_FLAVOR))
    if PARK in cursor.steps_left:
        yield from needs("create", POD, RESOURCE_FLAVOR, SERVICE_ACCOUNT)
    if RESTART in cursor.steps_left:
        yield Need("delete", POD, controller.namespace)


def _cautions(cluster: Cluster, request: SizingRequest, controller: Controller) -> Iterator[str]:
    """The warnings with which a sizing run starts. Said at once, while there is still time to stop the run."""
    try:
        read_memory(cluster, controller)
    except ClusterError as error:
        yield f"Memory is not measured so far, so nothing stops the run short of the controller's limit. {error}"
    needed = estimated_memory(cluster.count(WORKLOAD) + request.backlog.workloads)
    limit = controller.deployment and memory_limit(controller.deployment)
    if limit and limit < needed:
        yield f"This backlog needs about {needed}, and the controller's limit is {limit}."


def _planned_changes(
    cluster: Cluster, request: SizingRequest, cursor: Cursor, controller: Controller
) -> Iterator[Change]:
    if scratch.leftovers(cluster):
        yield Change(BACKLOG, {}, None)
    if PARK in cursor.steps_left:
        yield Change(BACKLOG, None, vars(request.backlog))
        restarted = controller.pods if RESTART in cursor.steps_left else []
        yield from (Change(POD.describe(pod.name, controller.namespace), {}, None) for pod in restarted)
        yield Change(BACKLOG, vars(request.backlog), None)
