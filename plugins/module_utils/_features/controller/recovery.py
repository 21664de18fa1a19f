"""Bring back a controller that is down, with neither the chart nor Kueue's API. Nothing here reverts."""

from __future__ import annotations

import time
from dataclasses import replace

from ..._base import remedies
from ..._base.errors import ClusterError, Refused
from ..._base.objects import JSON
from ..._base.quantity import Quantity
from ..._kube import Cluster, Need, Writer, require_permissions
from ..._kueue.chart import DEPLOYMENT_NAME
from ..._kueue.health import restart_request
from ..._kueue.kinds import DEPLOYMENT
from ..._live.controller.certificates import certificate_report
from ..._live.controller.memory import memory_limit, raised_memory, with_raised_memory
from ..._live.controller.status import (
    CONTROLLER_LEASE_NEEDS,
    Controller,
    controller_lease,
    read_controller,
    wait_until_ready,
    webhook_obstacle,
)
from ..._live.kueue_api import read_crds
from ..._records.records import ClusterRecord, RaisedMemory
from ..._records.store import read_cluster_record, record_needs, require_recorded_owner, update_cluster_record

# A controller can be ready, and then run out of memory while it fills its caches.
_STEADY_SECONDS = 5


def recover(
    writer: Writer, owner: str, memory: Quantity | None, *, replicas: int, timeout: int, lease_seconds: int
) -> JSON:
    cluster = writer.cluster
    record = read_cluster_record(cluster)
    require_recorded_owner(record, owner)
    controller = read_controller(cluster, record.controller_namespace)
    cause = controller.rollout_obstacle or webhook_obstacle(cluster)
    result: JSON = {"cause": cause}
    if cause is None and memory is None:
        return result
    deployment = _require_ours(record, controller, result)
    limit = memory_limit(deployment)
    if memory is None and limit and any(pod.oom_killed for pod in controller.pods):
        raise ClusterError(
            f"Kueue's controller is down: {cause}, at a limit of {limit}. Run this again with more, such as "
            f"-e kueue_recover_memory={limit * 2}",
            **result,
        )
    raised = raised_memory(deployment, memory) if memory else None
    remedy = _remedy(cluster, controller, deployment, replicas, is_down=cause is not None)
    try:
        if writer.check_mode or not (raised or remedy):
            _apply(writer, controller.namespace, raised, remedy, timeout)
        else:
            require_permissions(cluster, "recover Kueue", _needs(controller.namespace))
            with controller_lease(cluster, lease_seconds).acquired(timeout + lease_seconds):
                _apply(writer, controller.namespace, raised, remedy, timeout)
    except ClusterError as error:
        logs = remedies.logs(DEPLOYMENT_NAME, controller.namespace, "--previous")
        raise ClusterError(
            f"{error} See '{logs}'. If its configuration is the cause, gatehouse.kueue.rollout restores that.", **result
        ) from None
    return result


def keep_raised_memory(writer: Writer, namespace: str, raised: RaisedMemory) -> None:
    writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, namespace, lambda live: live and with_raised_memory(live, raised))


def _require_ours(record: ClusterRecord, controller: Controller, result: JSON) -> JSON:
    state = f"Kueue's controller is down: {result['cause']}." if result["cause"] else "Kueue's controller is up."
    if controller.deployment is None:
        raise Refused(f"{state} Run gatehouse.kueue.rollout, which restores it.", **result)
    if record.owner is None or record.is_external:
        raise Refused(f"{state} This collection did not install it, and leaves it to those who did.", **result)
    return controller.deployment


def _remedy(cluster: Cluster, controller: Controller, deployment: JSON, replicas: int, *, is_down: bool) -> JSON:
    if deployment["spec"]["replicas"] == 0:
        return {"spec": {"replicas": replicas}}
    if is_down and certificate_report(cluster, controller.namespace, read_crds(cluster))["fault"]:
        return restart_request()
    return {}


def _apply(writer: Writer, namespace: str, raised: RaisedMemory | None, remedy: JSON, timeout: int) -> None:
    if raised:
        # The record comes first, so that no rollout can take the memory away again.
        update_cluster_record(writer, lambda record: replace(record, raised_memory=raised))
        keep_raised_memory(writer, namespace, raised)
    writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, namespace, remedy)
    if writer.check_mode:
        return
    wait_until_ready(writer.cluster, namespace, timeout)
    restarts = {pod.name: pod.restarts for pod in read_controller(writer.cluster, namespace).pods}
    time.sleep(_STEADY_SECONDS)
    for pod in read_controller(writer.cluster, namespace).pods:
        if not pod.ready or pod.restarts > restarts.get(pod.name, 0):
            raise ClusterError(f"Kueue's controller did not stay up: Pod {pod.name} {pod.trouble or 'restarted'}.")


def _needs(namespace: str) -> list[Need]:
    return [
        Need("patch", DEPLOYMENT, namespace, DEPLOYMENT_NAME),
        *CONTROLLER_LEASE_NEEDS,
        *record_needs("cluster"),
    ]
