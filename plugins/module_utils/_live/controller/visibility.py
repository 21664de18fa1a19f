"""The APIServices of Kueue's visibility API. While one is unavailable, no namespace finishes deleting."""

from __future__ import annotations

from ..._base.objects import JSON, condition_of, dig, has_condition, name_of
from ..._base.resources import API_SERVICE
from ..._kube import Cluster, Writer, wait_until
from ..._kueue.chart import VISIBILITY_GROUP, VISIBILITY_PORT


def api_service_reports(cluster: Cluster, namespace: str) -> list[JSON]:
    """The state of the APIServices that lead to the controller in this namespace."""
    return [
        {
            "name": name_of(service),
            "available": has_condition(service, "Available"),
            "reason": condition_of(service, "Available").get("reason", ""),
        }
        for service in cluster.list(API_SERVICE)
        if service["spec"].get("group") == VISIBILITY_GROUP
        and dig(service, "spec", "service", "namespace") == namespace
    ]


def stalled_deletions(service: JSON) -> str:
    return (
        f"APIService {service['name']} is unavailable ({service['reason']}). "
        "Until Kueue's controller serves it again, no namespace in the cluster finishes deleting"
    )


def wait_for_visibility_api(cluster: Cluster, namespace: str, seconds: float) -> None:
    def obstacle() -> str | None:
        services = api_service_reports(cluster, namespace)
        if down := next((service for service in services if not service["available"]), None):
            return (
                f"APIService {down['name']} is unavailable ({down['reason']}). Let the API server reach port "
                f"{VISIBILITY_PORT} of the controller's Pods, or set kueue_visibility_api to false"
            )
        return None if services else "it has no APIService. Use Kueue's own chart, or set kueue_visibility_api to false"

    wait_until("Kueue's visibility API", obstacle, seconds)


def remove_visibility_api(writer: Writer, namespace: str, *, keep_available: bool) -> None:
    for service in api_service_reports(writer.cluster, namespace):
        if not (keep_available and service["available"]):
            writer.reconcile(API_SERVICE, service["name"], None, None)
