"""Read the configuration of the Kueue that is in the cluster."""

from __future__ import annotations

from ..._base.errors import Refused
from ..._base.libraries import safe_loader, yaml
from ..._base.objects import JSON, dig
from ..._base.resources import CONFIG_MAP, MUTATING_WEBHOOKS
from ..._inventory.controller.promises import unacknowledged_message
from ..._kube import Cluster
from ..._kueue.chart import CONFIG_KEY, CONFIG_MAP_NAME, DEPLOYMENT_NAME, MUTATING_WEBHOOKS_NAME, WEBHOOK_CONFIGURATIONS
from ..._kueue.health import manager_container, version_of
from ..._kueue.kinds import DEPLOYMENT
from ..._kueue.pods.charge import KueueRules
from ..._kueue.versions import KueueVersion
from ..._records.names import DEFAULT_CONTROLLER_NAMESPACE
from ..._records.records import ClusterRecord, InstalledController
from .live_kueue import LiveKueue, gates_in_flags


def find_configuration(cluster: Cluster, namespace: str) -> JSON | None:
    """Kueue's configuration, or None if its ConfigMap is missing or holds no mapping."""
    text = dig(cluster.get(CONFIG_MAP, CONFIG_MAP_NAME, namespace), "data", CONFIG_KEY, default="")
    try:
        configuration = yaml().load(text, safe_loader())
    except yaml().YAMLError:
        return None
    return configuration if isinstance(configuration, dict) else None


def read_kueue_rules(cluster: Cluster, controller: InstalledController | None) -> KueueRules:
    """How the installed Kueue charges for work, going by its version and its configuration."""
    return (
        KueueRules.of(controller.version, read_kueue_configuration(cluster, controller)) if controller else KueueRules()
    )


def read_kueue_configuration(cluster: Cluster, controller: InstalledController) -> JSON:
    configuration = find_configuration(cluster, controller.namespace)
    if configuration is None:
        where = CONFIG_MAP.describe(CONFIG_MAP_NAME, controller.namespace)
        raise Refused(
            f"{where} is missing or holds no valid {CONFIG_KEY}, so what Kueue charges is unknown. "
            "Run gatehouse.kueue.rollout for the cluster's owner to restore it."
        )
    return configuration


def read_live_kueue(cluster: Cluster) -> LiveKueue:
    """The cluster's Kueue, whoever installed it. This reads only objects with fixed names, as a narrow role allows."""
    namespace = namespace_of_webhooks(cluster)
    deployment = cluster.get(DEPLOYMENT, DEPLOYMENT_NAME, namespace)
    config = find_configuration(cluster, namespace)
    if deployment is None or config is None:
        absent = f"{DEPLOYMENT.describe(DEPLOYMENT_NAME, namespace)} does not exist"
        missing = "its configuration is unreadable" if deployment else absent
        raise Refused(
            f"There is no Kueue under its usual names: {missing}. Have it installed as the release 'kueue', or "
            "install it with kueue_enabled: true and kueue_controller_external: false."
        )
    configurations = [cluster.get(resource, name) for resource, name in WEBHOOK_CONFIGURATIONS]
    return LiveKueue(
        namespace=namespace,
        version=KueueVersion.of(version_of(deployment)),
        config=config,
        flag_gates=gates_in_flags(manager_container(deployment).get("args", [])),
        webhooks=[hook for configuration in configurations for hook in dig(configuration, "webhooks", default=())],
    )


def require_acknowledged(cluster: Cluster, record: ClusterRecord) -> None:
    """Refuse if someone else's Kueue breaks a promise unacknowledged. Its owners can change it at any time."""
    if record.controller and record.is_external:
        broken = read_live_kueue(cluster).broken_promises(record.queues.names)
        if unacknowledged := [name for name in broken if name not in record.controller.acknowledged]:
            raise Refused(unacknowledged_message(unacknowledged), broken_promises=unacknowledged)


def namespace_of_webhooks(cluster: Cluster) -> str:
    """The controller's namespace, going by where Kueue's webhooks point."""
    webhooks = dig(cluster.get(MUTATING_WEBHOOKS, MUTATING_WEBHOOKS_NAME), "webhooks", default=[{}])
    return str(dig(webhooks[0], "clientConfig", "service", "namespace", default=DEFAULT_CONTROLLER_NAMESPACE))
