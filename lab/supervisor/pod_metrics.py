"""Publishes a controller's real memory in `metrics.k8s.io`, as a cluster's metrics server does."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from lab.supervisor.api import Api, ApiError, Json

API_VERSION = "metrics.k8s.io/v1beta1"
RESOLUTION_SECONDS = 2
MEBIBYTE = 2**20


class PodMetrics:
    """The readings of one Pod. They go when the Pod does."""

    def __init__(self, pod: Json, api: Api) -> None:
        """Begin without a reading."""
        self._pod = pod
        self._api = api
        self._published: int | None = None
        self._due = 0.0

    def publish(self, memory: int) -> None:
        """Store a reading in bytes, if one is due and it has changed."""
        mebibytes = memory // MEBIBYTE
        if mebibytes == self._published or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + RESOLUTION_SECONDS
        name, namespace, uid = (self._pod["metadata"][key] for key in ("name", "namespace", "uid"))
        owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid}
        reading = {
            "apiVersion": API_VERSION,
            "kind": "PodMetrics",
            "metadata": {"name": name, "ownerReferences": [owner]},
            "timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "window": f"{RESOLUTION_SECONDS}s",
            "containers": [{"name": self._pod["spec"]["containers"][0]["name"], "usage": {"memory": f"{mebibytes}Mi"}}],
        }
        with suppress(ApiError):  # Without the CRD, this is a cluster that has no metrics server.
            self._api.apply(f"/apis/{API_VERSION}/namespaces/{namespace}/pods/{name}", reading)
            self._published = mebibytes
