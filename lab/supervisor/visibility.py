"""Removes the APIServices of Kueue's visibility server, which does not run in the lab."""

import time
from contextlib import suppress

from lab.supervisor.api import Api, ApiError, Json

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"


def remove_visibility_api_services(api: Api) -> None:
    """Delete each one that appears, for ever: an unavailable APIService blocks every namespace deletion."""
    for event, service in api.watch(API_SERVICES):
        if event == "ADDED" and service["spec"].get("group") == "visibility.kueue.x-k8s.io":
            # Helm 4 waits for every object of a release, so one that vanished under it would make it time out.
            while _helm_is_working_on(api, service):
                time.sleep(0.5)
            with suppress(ApiError):  # An uninstall may have been quicker.
                api.delete(f"{API_SERVICES}/{service['metadata']['name']}")


def _helm_is_working_on(api: Api, service: Json) -> bool:
    annotations = service["metadata"].get("annotations", {})
    if "meta.helm.sh/release-name" not in annotations:
        return False
    revisions = api.list_metadata(
        f"/api/v1/namespaces/{annotations['meta.helm.sh/release-namespace']}/secrets",
        labelSelector=f"owner=helm,name={annotations['meta.helm.sh/release-name']}",
    )
    statuses = {int(revision["labels"]["version"]): revision["labels"]["status"] for revision in revisions}
    return bool(statuses) and statuses[max(statuses)].startswith("pending-")
