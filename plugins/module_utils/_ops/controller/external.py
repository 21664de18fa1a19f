"""Work under a Kueue that someone else installed. Its release and its Deployment are never written."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ..._errors import Refused
from ..._json import JSON, dig, fingerprint
from ..._kube.cluster import Cluster
from ..._kube.permissions import require_permissions
from ..._kube.reconcile import Writer
from ..._kube.resources import DEPLOYMENT
from ..._model.controller.chart import DEPLOYMENT_NAME
from ..._model.controller.health import manager_container, version_of
from ..._model.controller.promises import PROMISES, LiveKueue, gates_in_flags, unacknowledged_message
from ..._model.controller.version import KueueVersion
from ..._model.names import QueueNames
from ..._model.records import ClusterRecord, InstalledController
from ..admission.bypass import WEBHOOK_CONFIGURATIONS, sync_bypass
from ..ownership import require_owner
from ..records import read_cluster_record, read_deployment_records, record_needs, update_cluster_record
from .status import namespace_of_webhooks, read_config, wait_until_ready


def read_live_kueue(cluster: Cluster) -> LiveKueue:
    """Whoever installed it. This reads only objects with fixed names, which a narrow role can allow."""
    namespace = namespace_of_webhooks(cluster)
    deployment = cluster.get(DEPLOYMENT, DEPLOYMENT_NAME, namespace)
    config = read_config(cluster, namespace)
    if deployment is None or not isinstance(config, dict):
        absent = f"{DEPLOYMENT.describe(DEPLOYMENT_NAME, namespace)} does not exist"
        missing = "its configuration is unreadable" if deployment else absent
        raise Refused(
            f"There is no Kueue under its usual names: {missing}. Have it installed as the release 'kueue', or "
            "install it with kueue_enabled: true and kueue_controller_external: false."
        )
    configurations = [cluster.get(resource, name) for resource, name in WEBHOOK_CONFIGURATIONS]
    return LiveKueue(
        namespace=namespace,
        version=KueueVersion.parse(version_of(deployment), "The version of the cluster's Kueue"),
        config=config,
        flag_gates=gates_in_flags(manager_container(deployment).get("args", [])),
        webhooks=[hook for configuration in configurations for hook in dig(configuration, "webhooks", default=())],
    )


def require_acknowledged(live: LiveKueue, names: QueueNames, acknowledged: Collection[str]) -> None:
    if unacknowledged := [name for name in live.broken_promises(names) if name not in acknowledged]:
        raise Refused(unacknowledged_message(unacknowledged), broken_promises=unacknowledged)


def adopt_controller(
    writer: Writer, owner: str, names: QueueNames, acknowledged: list[str], timeout: int, warn: Callable[[str], None]
) -> JSON:
    cluster = writer.cluster
    live = read_live_kueue(cluster)
    controller = InstalledController(
        namespace=live.namespace,
        version=live.version.text,
        revision=0,
        fingerprint=fingerprint(live.version.text, live.config, live.flag_gates),
        integrations=live.frameworks,
        external=True,
        acknowledged=sorted(acknowledged),
    )

    def adopted(record: ClusterRecord) -> ClusterRecord:
        require_owner(record, owner, names)
        if record.controller and not record.controller.external:
            raise Refused(
                "kueue_controller_external is true, but this collection installed that Kueue. Set it to false."
            )
        return replace(record, owner=owner, controller=controller)

    record = read_cluster_record(cluster)
    if adopted(record) != record:
        require_permissions(cluster, "record the cluster's Kueue", record_needs("cluster"))
    if not writer.check_mode:
        wait_until_ready(cluster, live.namespace, timeout)
    update_cluster_record(writer, adopted)
    # Its owners may have replaced the webhooks since a deployment was switched off.
    for deployment in read_deployment_records(cluster):
        sync_bypass(writer, deployment.deployment)

    broken = live.broken_promises(names)
    if unacknowledged := [name for name in broken if name not in acknowledged]:
        warn(f"Enrollment is refused for now. {unacknowledged_message(unacknowledged)}")
    return {"helm": None, "broken_promises": {name: PROMISES[name] for name in broken}}
