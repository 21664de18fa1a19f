"""Read the switches, and the namespaces that they govern."""

from contextlib import suppress

from ..._base.objects import JSON, helm_release_of, labels_of, name_of
from ..._base.resources import CLUSTER_ROLE, MUTATING_WEBHOOKS, NAMESPACE
from ..._kube import Cluster, Forbidden
from ..._kueue.chart import MUTATING_WEBHOOKS_NAME
from ..names import STANDING_LABEL, QueueNames
from ..records import DeploymentRecord
from .conditions import has_conditions, listed_switches
from .rules import SWITCH_LABELS, Switch, role_name


def standing_namespaces(cluster: Cluster, deployment: str) -> dict[str, JSON]:
    """Their metadata, as the cluster knows them. An inventory can be stale, above all in an incident."""
    listed = cluster.list(NAMESPACE, labels={STANDING_LABEL: deployment}, metadata_only=True)
    return {name_of(obj): obj for obj in listed}


def read_switch(cluster: Cluster, deployment: str) -> Switch | None:
    """The stored switch that counts, or None if there is none. Raises Forbidden if the credentials cannot tell."""
    if listed := listed_switches(_readable_webhooks(cluster)).get(deployment):
        return listed
    role = cluster.get(CLUSTER_ROLE, role_name(deployment))
    return Switch.in_role(role) if role else None


def record_copies(cluster: Cluster) -> dict[str, DeploymentRecord | None]:
    """The copy in each switch that these credentials can find, by deployment."""
    switches: dict[str, Switch] = {}
    with suppress(Forbidden):
        roles = cluster.list(CLUSTER_ROLE, labels=SWITCH_LABELS, metadata_only=True)
        switches = {name_of(role).removeprefix(role_name("")): Switch.in_role(role) for role in roles}
    switches |= listed_switches(_readable_webhooks(cluster))
    return {deployment: switch.record for deployment, switch in switches.items()}


def seems_recorded(cluster: Cluster, deployment: str) -> bool:
    """Whether the deployment has enrolled namespaces: a weaker sign, for credentials that may not read its switch.

    Before any switch was stored, namespaces could be enrolled without a record. Then this sign means nothing.
    """

    def is_enrolled_by_it(namespace: JSON) -> bool:
        labels = labels_of(namespace)
        is_managed = any(key.endswith(QueueNames("").managed_label) for key in labels)
        return is_managed and deployment in (labels.get(STANDING_LABEL), helm_release_of(namespace)[0])

    webhooks = _readable_webhooks(cluster)
    with suppress(Forbidden):
        namespaces = cluster.list(NAMESPACE, metadata_only=True)
        return (webhooks is None or has_conditions(webhooks)) and any(map(is_enrolled_by_it, namespaces))
    return False


def _readable_webhooks(cluster: Cluster) -> JSON | None:
    with suppress(Forbidden):
        return cluster.get(MUTATING_WEBHOOKS, MUTATING_WEBHOOKS_NAME)
    return None
