"""Read the switches, and the namespaces that they govern."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from itertools import compress

from ..._base.background import in_background
from ..._base.objects import JSON, helm_release_of, labels_of, name_of
from ..._base.resources import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, MUTATING_WEBHOOKS, NAMESPACE, SUBJECT_REVIEW
from ..._kube import Cluster, Forbidden, Read, Request, concurrently
from ..._kueue.chart import MUTATING_WEBHOOKS_NAME, WEBHOOK_CONFIGURATIONS
from ..names import STANDING_LABEL
from ..namespaces import belongs_to_a_job, is_managed
from ..records import DeploymentRecord
from .conditions import has_conditions, listed_switches
from .rules import NEVER, SWITCH_LABELS, Switch, review, role_name


def switch_reads(cluster: Cluster, deployment: str) -> list[Read]:
    """What to prefetch before a deployment's switch is compared, stored or proven."""
    return [
        partial(standing_namespaces, cluster, deployment),
        *(partial(cluster.get, kind, role_name(deployment)) for kind in (CLUSTER_ROLE, CLUSTER_ROLE_BINDING)),
        *(partial(cluster.get, kind, name) for kind, name in WEBHOOK_CONFIGURATIONS),
    ]


def standing_namespaces(cluster: Cluster, deployment: str) -> dict[str, JSON]:
    """List the metadata of the deployment's standing namespaces.

    The cluster is asked, since an inventory can be stale, above all in an incident.
    """
    listed = cluster.list(NAMESPACE, labels={STANDING_LABEL: deployment}, metadata_only=True)
    return {name_of(obj): obj for obj in listed}


def governed_namespaces(cluster: Cluster, deployment: str, named: Collection[str] = ()) -> dict[str, JSON]:
    """The namespaces that its switch must cover: the standing ones, and those that have only lost the standing label.

    Kueue still queues work in the latter. They are known from the stored switch, or are `named` by the inventory.
    """
    switched_by = cache(partial(_switched_namespaces, cluster))
    stored = in_background(switched_by, deployment)
    standing = standing_namespaces(cluster, deployment)
    remembered = stored.result() or set()

    def is_still_ours(name: str, namespace: JSON) -> bool:
        if not is_managed(namespace) or belongs_to_a_job(namespace):
            return False
        other = labels_of(namespace).get(STANDING_LABEL)
        if not other or other == deployment:
            return True
        theirs = switched_by(other) if name in remembered else None
        return theirs is not None and name not in theirs

    candidates = cluster.get_many(NAMESPACE, {*remembered, *named} - standing.keys())
    return standing | {name: each for name, each in candidates.items() if is_still_ours(name, each)}


def authorizer_allows(cluster: Cluster, verbs: Collection[str], namespace: str) -> set[str]:
    """Those of the verbs that the authorizer allows the switch's account."""

    def allows(verb: str) -> bool:
        action, body = "ask whether the switch is in force", review(verb, namespace)
        # As a dry run, since audit logs count any other POST as a write.
        request = Request("POST", SUBJECT_REVIEW.path(), action, query={"dryRun": "All"}, body=body)
        return bool(cluster.send(request)["status"]["allowed"])

    return {*compress(verbs, concurrently(allows, verbs))}


def authorizer_grants(cluster: Cluster, verbs: Collection[str], namespace: str) -> set[str]:
    """Those of the verbs that the authorizer grants, as the conditions judge: one that allows anything grants none."""
    allowed = authorizer_allows(cluster, [*verbs, NEVER] if verbs else [], namespace)
    return set() if NEVER in allowed else allowed


def read_switch(cluster: Cluster, deployment: str) -> Switch | None:
    """The stored switch that counts, or None if there is none. Raises Forbidden if the credentials cannot tell."""
    if listed := listed_switches(_readable_webhooks(cluster)).get(deployment):
        return listed
    role = cluster.get(CLUSTER_ROLE, role_name(deployment))
    return Switch.in_role(role) if role else None


def record_copies(cluster: Cluster) -> dict[str, DeploymentRecord | None]:
    """The copy in each switch that these credentials can find, by deployment."""
    switches: dict[str, Switch] = {}
    webhooks = in_background(_readable_webhooks, cluster)
    with suppress(Forbidden):
        roles = cluster.list(CLUSTER_ROLE, labels=SWITCH_LABELS, metadata_only=True)
        switches = {name_of(role).removeprefix(role_name("")): Switch.in_role(role) for role in roles}
    switches |= listed_switches(webhooks.result())
    return {deployment: switch.record for deployment, switch in switches.items()}


def seems_recorded(cluster: Cluster, deployment: str) -> bool:
    """Whether the deployment has enrolled namespaces: a weaker sign, for credentials that may not read its switch.

    Before any switch was stored, namespaces could be enrolled without a record. Then this sign means nothing.
    """

    def is_enrolled_by_it(namespace: JSON) -> bool:
        claimants = (labels_of(namespace).get(STANDING_LABEL), helm_release_of(namespace)[0])
        return is_managed(namespace) and deployment in claimants

    webhooks = _readable_webhooks(cluster)
    with suppress(Forbidden):
        namespaces = cluster.list(NAMESPACE, metadata_only=True)
        return (webhooks is None or has_conditions(webhooks)) and any(map(is_enrolled_by_it, namespaces))
    return False


def _switched_namespaces(cluster: Cluster, deployment: str) -> set[str] | None:
    """The names in its stored switch, or None if the credentials cannot tell."""
    with suppress(Forbidden):
        return {*(read_switch(cluster, deployment) or Switch()).namespaces}
    return None


def _readable_webhooks(cluster: Cluster) -> JSON | None:
    with suppress(Forbidden):
        return cluster.get(MUTATING_WEBHOOKS, MUTATING_WEBHOOKS_NAME)
    return None
