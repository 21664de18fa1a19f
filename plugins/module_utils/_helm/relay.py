"""Carry Helm's requests to the API server, with the retries and timeouts of the collection's own client.

Helm gives up at its first failed request, and Kueue's chart takes well over a hundred. So while an API server is
troubled, running Helm again never finishes, and only repeating the single request does.
"""

from __future__ import annotations

import base64
import contextlib
import json
import re
import secrets
import threading
from collections.abc import Iterator
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Self
from urllib.parse import quote, urlsplit

from .._base.errors import GatehouseError
from .._base.objects import JSON, dig, helm_release_of
from .._kube import ApiError, Cluster, Conflict, NotFound, Request
from .._kube.connection import Reply
from .._kube.kubeconfig import Target
from .._kube.requests import TRANSIENT

_JSON = "application/json"
_RELEASE_RECORD = "helm.sh/release.v1"
# All else is discovery, which Helm can do without for the kinds that it does not need.
_OBJECT_PATH = re.compile(r"/(api|apis/[^/]+)/[^/]+/[^/]")
_SHUTDOWN_POLL_SECONDS = 0.02


class Relay(ThreadingTCPServer):
    """An HTTP server that carries Helm's requests to the cluster.

    Listens on loopback, and serves only a caller that knows the secret in its address.

    The secret is in the path because Helm sends no token without TLS.
    """

    request_queue_size = 128

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._cluster = cluster
        self.secret = secrets.token_urlsafe(32)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self.secret}"
        self.failures: list[GatehouseError] = []
        """The requests for objects that retries did not get through. Helm passes over some of them."""

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        """Serve in the background. On leaving, wait for requests under way, so that none lands after a clean-up."""
        threading.Thread(target=self.serve_forever, args=[_SHUTDOWN_POLL_SECONDS], daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()

    def as_kubeconfig(self) -> JSON:
        return Target(cluster={"server": self.url}, user={}).as_kubeconfig()

    def answer(self, request: Request) -> Reply:
        once = {"POST": self._create_once, "DELETE": self._delete_once}
        if not _OBJECT_PATH.match(request.path):
            # Helm 3 asks each API group many times over, and retrying one whose APIService is down takes minutes.
            request = replace(request, attempts=1)
        try:
            return once.get(request.method, self._cluster.deliver)(request)
        except GatehouseError as error:
            reply = error.reply if isinstance(error, ApiError) else _status(HTTPStatus.BAD_GATEWAY, str(error))
            if reply.status in TRANSIENT and _OBJECT_PATH.match(request.path):
                self.failures.append(error)
            return reply

    def _create_once(self, request: Request) -> Reply:
        """Create an object. If a retry conflicts with our own first attempt, report success."""
        try:
            return self._cluster.deliver(replace(request, accept=_JSON))
        except Conflict as conflict:
            if conflict.uncertain and conflict.name and isinstance(request.body, bytes):
                live = self._read(request, quote(conflict.name, safe=""))
                if _was_made_by(request.body, live):
                    return _reply(HTTPStatus.CREATED, live)
            raise

    def _delete_once(self, request: Request) -> Reply:
        """Delete an object by its UID. Helm deletes by name, so a retry could hit a successor."""
        uid = self._read(request)["metadata"]["uid"]
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        try:
            return self._cluster.deliver(replace(request, body=options, content_type=_JSON, accept=_JSON))
        except (Conflict, NotFound):
            return _status(HTTPStatus.OK, "deleted")

    def _read(self, request: Request, *name: str) -> JSON:
        return self._cluster.send(Request("GET", "/".join([urlsplit(request.path).path, *name]), request.action))


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    # For reading from the caller. A silent connection must not keep the relay from closing.
    timeout = 30

    def handle(self) -> None:
        # Helm hangs up on requests that it has stopped waiting for.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def relay(self) -> None:
        secret, _slash, path = self.path.removeprefix("/").partition("/")
        if not secrets.compare_digest(secret.encode(), self.server.secret.encode()):
            self._send(_status(HTTPStatus.NOT_FOUND, "not found"))
            return
        request = Request(
            self.command,
            f"/{path}",
            f"{self.command} /{urlsplit(path).path} for Helm",
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))) or None,
            content_type=self.headers.get("Content-Type", _JSON),
            accept=self.headers.get("Accept", _JSON),
            compressed=True,
        )
        self._send(self.server.answer(request))

    def _send(self, reply: Reply) -> None:
        """Send the reply without Retry-After, which would have Helm repeat all our retries ten times."""
        self.send_response_only(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, *_arguments: object) -> None:
        pass

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815


def _was_made_by(sent: bytes, live: JSON) -> bool:
    """Creating a release's record is Helm's lock, so only this very content counts, in JSON or in protobuf."""
    if live.get("type") == _RELEASE_RECORD:
        stored = str(dig(live, "data", "release"))
        return stored.encode() in sent or base64.b64decode(stored) in sent
    return sent.startswith(b"{") and helm_release_of(json.loads(sent)) == helm_release_of(live)


def _status(code: HTTPStatus, message: str) -> Reply:
    outcome = "Success" if code == HTTPStatus.OK else "Failure"
    return _reply(code, {"apiVersion": "v1", "kind": "Status", "status": outcome, "code": code, "message": message})


def _reply(code: HTTPStatus, document: JSON) -> Reply:
    return Reply(code, json.dumps(document).encode(), None, _JSON)
