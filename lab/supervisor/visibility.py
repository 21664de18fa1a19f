"""Removes the APIServices of Kueue's visibility server, which does not run in the lab."""

from contextlib import suppress

from lab.supervisor.api import Api, ApiError

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"


def remove_visibility_api_services(api: Api) -> None:
    """Delete each as it appears, for ever: an unavailable APIService blocks every namespace deletion."""
    for event, service in api.watch(API_SERVICES):
        if event == "ADDED" and service["spec"].get("group") == "visibility.kueue.x-k8s.io":
            with suppress(ApiError):  # Helm may have been quicker.
                api.delete(f"{API_SERVICES}/{service['metadata']['name']}")
