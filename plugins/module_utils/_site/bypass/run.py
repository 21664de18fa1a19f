"""Keep the webhooks' bypass in step with a deployment's record."""

from functools import partial

from ..._base.objects import JSON, name_of
from ..._base.resources import MUTATING_WEBHOOKS, NAMESPACE
from ..._kube import Cluster, Need, Writer
from ..._kueue.chart import MUTATING_WEBHOOKS_NAME, WEBHOOK_CONFIGURATIONS
from ..names import STANDING_LABEL
from ..record_store import read_deployment_record
from .rules import has_bypass, with_bypass

BYPASS_NEEDS = [Need("patch", resource, name=name) for resource, name in WEBHOOK_CONFIGURATIONS]


def standing_namespaces(cluster: Cluster, deployment: str) -> dict[str, JSON]:
    """As the cluster knows them. An inventory can be stale, above all in an incident."""
    return {name_of(obj): obj for obj in cluster.list(NAMESPACE, labels={STANDING_LABEL: deployment})}


def is_bypassed(cluster: Cluster, deployment: str) -> bool:
    return has_bypass(cluster.get(MUTATING_WEBHOOKS, MUTATING_WEBHOOKS_NAME), deployment)


def sync_bypass(writer: Writer, deployment: str) -> None:
    """Reads the record again after writing, so that a rollback that came meanwhile has the last word."""
    applied = None
    while (namespaces := _namespaces_to_bypass(writer.cluster, deployment)) != applied:
        set_bypass(writer, deployment, namespaces)
        applied = namespaces


def set_bypass(writer: Writer, deployment: str, namespaces: list[str]) -> None:
    for resource, name in WEBHOOK_CONFIGURATIONS:
        writer.reconcile(resource, name, None, partial(_wanted, deployment, namespaces))


def _wanted(deployment: str, namespaces: list[str], live: JSON | None) -> JSON | None:
    return live and with_bypass(live, deployment, namespaces)


def _namespaces_to_bypass(cluster: Cluster, deployment: str) -> list[str]:
    record = read_deployment_record(cluster, deployment)
    return [] if record is None or record.admission_enabled else [*standing_namespaces(cluster, deployment)]
