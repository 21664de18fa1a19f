"""Plain JSON over the Kubernetes API. Importing the `kubernetes` client would add seconds to a cluster's start."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from lab import LabError

Json = dict[str, Any]

AGGREGATED_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
METADATA_LIST = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadataList"
A_YEAR_IN_SECONDS = 365 * 24 * 3600


class ApiError(LabError):
    """The API server refused a request."""


class Api:
    """A client that any thread can use."""

    def __init__(self, server: str, certificate: Path, token: str) -> None:
        """Talk to the URL `server`."""
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "lab-supervisor"}
        self._pool = urllib3.connection_from_url(server, ca_certs=str(certificate), maxsize=16, retries=False)
        self._discovery_version = ""
        self._serving = threading.Event()
        self._serving.set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Make the other threads' requests wait, while the server is away on purpose."""
        self._serving.clear()
        yield
        self._serving.set()

    def answers(self, path: str) -> bool:
        """Tell whether a read succeeds, even while the server is not listening yet."""
        try:
            return self._pool.request("GET", path, headers=self._headers).status == HTTPStatus.OK
        except urllib3.exceptions.HTTPError:
            return False

    def get(self, path: str, **query: str) -> Json:
        """Read an object or a list."""
        return dict(self._send("GET", f"{path}?{urlencode(query)}").json())

    def list_metadata(self, path: str, **query: str) -> list[Json]:
        """Read only the metadata of a collection's objects."""
        response = self._send("GET", f"{path}?{urlencode(query)}", headers={"Accept": METADATA_LIST})
        return [item["metadata"] for item in response.json()["items"] or []]

    def create(self, path: str, body: Json) -> Json:
        """Create an object in the collection at `path`."""
        return dict(self._send("POST", path, body).json())

    def patch(self, path: str, body: Json) -> None:
        """Apply a strategic merge patch."""
        self._send("PATCH", path, body, {"Content-Type": "application/strategic-merge-patch+json"})

    def apply(self, path: str, body: Json) -> None:
        """Create or replace an object, by server-side apply."""
        self._send("PATCH", f"{path}?fieldManager=lab", body, {"Content-Type": "application/apply-patch+yaml"})

    def delete(self, path: str, options: Json | None = None) -> None:
        """Delete an object."""
        self._send("DELETE", path, options)

    def watch(self, path: str, **query: str) -> Iterator[tuple[str, Json]]:
        """Yield the type and the object of every event, for ever. Existing objects come first, as ADDED."""
        url = f"{path}?{urlencode({'watch': 'true', 'timeoutSeconds': A_YEAR_IN_SECONDS, **query})}"
        while True:
            with self._outside_a_pause():
                for line in self._pool.request("GET", url, headers=self._headers, preload_content=False):
                    event = json.loads(line)
                    if event["type"] != "ERROR":
                        yield event["type"], event["object"]

    def discovery_version(self) -> str:
        """Return a value that changes whenever the set of served resources does."""
        headers = {"Accept": AGGREGATED_DISCOVERY, "If-None-Match": self._discovery_version}
        self._discovery_version = self._send("GET", "/apis", headers=headers).headers["ETag"]
        return self._discovery_version

    def _send(
        self, method: str, path: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> urllib3.BaseHTTPResponse:
        response = None
        while response is None:
            with self._outside_a_pause():
                response = self._pool.request(method, path, json=body, headers=self._headers | (headers or {}))
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(f"{method} {path}: {response.status} {response.data.decode(errors='replace')}")
        return response

    @contextmanager
    def _outside_a_pause(self) -> Iterator[None]:
        """Wait for a pause to end, and forgive a connection that the next one cuts."""
        self._serving.wait()
        try:
            yield
        except urllib3.exceptions.HTTPError:
            if self._serving.is_set():
                raise
