"""Send a request, with bounded retries.

A request may be repeated after its reply was lost, so every write must be safe to repeat. Those of Cluster are:
a create has a fixed name, a patch sets values, and a delete names the object's UID.
"""

from __future__ import annotations

import json
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar
from urllib.parse import urlencode

from .._base.errors import ClusterError
from .._base.objects import JSON
from .api_errors import error_for
from .connection import Connection, ConnectionFault, Reply
from .prefetching import read_afresh, shared_reply

Answer = TypeVar("Answer")

ATTEMPTS = 7
TRANSIENT = frozenset({408, 429, 500, 502, 503, 504})
# A server that cannot be reached at all should not hold up an incident for long.
_ATTEMPTS_WITHOUT_CONTACT = 3
_RETRY_SECONDS = 60
_LONGEST_RETRY_AFTER = 30


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    action: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: object = None
    content_type: str = "application/json"
    accept: str = "application/json"
    compressed: bool = False
    attempts: int = ATTEMPTS
    """How often a webhook or an APIService may fail it. A probe asks for few, and still outlasts other faults."""
    is_question: bool = False
    """Whether this POST only asks something, as a review does."""

    @property
    def url(self) -> str:
        return f"{self.path}?{urlencode(self.query)}" if self.query else self.path

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and not self.is_question and "dryRun" not in self.query


def pause(attempt: int, retry_after: str | None = None) -> None:
    """Back off with jitter, for at least as long as the server asked."""
    asked = min(int(retry_after), _LONGEST_RETRY_AFTER) if retry_after and retry_after.isdecimal() else 0
    time.sleep(asked + min(0.1 * 2**attempt, 3.0) * random.uniform(0.5, 1.0))


class Sender:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._had_contact = False
        self._latest_date: str | None = None

    @property
    def server_time(self) -> datetime:
        """The time in the latest reply's Date header, or this machine's before there is one."""
        return parsedate_to_datetime(self._latest_date) if self._latest_date else datetime.now(UTC)

    def send(self, request: Request) -> JSON:
        def fetch() -> Reply:
            reply, document = self._with_retries(request, lambda reply: (reply, _decoded(reply)))
            fetched.append(document)
            return reply

        if request.method != "GET":
            return self._with_retries(request, _decoded)
        fetched: list[JSON] = []
        reply = shared_reply((self, request.url, request.accept), fetch)
        # Each caller gets objects of its own.
        return fetched.pop() if fetched else _decoded(reply)

    def deliver(self, request: Request) -> Reply:
        return self._with_retries(request, lambda reply: reply)

    def _with_retries(self, request: Request, read: Callable[[Reply], Answer]) -> Answer:
        if request.is_write:
            read_afresh()
        server = self._connection.target.server
        deadline = time.monotonic() + _RETRY_SECONDS
        uncertain = False
        attempt = 0
        while True:
            attempt += 1
            try:
                reply = self._exchange(request)
                self._latest_date = reply.date or self._latest_date
                if reply.status < 300:
                    return read(reply)
            except ConnectionFault as fault:
                self._had_contact |= fault.connected
                allowed = ATTEMPTS if self._had_contact else _ATTEMPTS_WITHOUT_CONTACT
                if fault.permanent or attempt >= allowed or time.monotonic() > deadline:
                    raise ClusterError(
                        f"Cannot reach the API server at {self._connection.route} to {request.action}: {fault}. "
                        f"{fault.advice}."
                    ) from None
                uncertain |= fault.connected
                pause(attempt)
                continue
            allowed = request.attempts if _is_from_extension(reply) else ATTEMPTS
            if reply.status not in TRANSIENT or attempt >= allowed or time.monotonic() > deadline:
                raise error_for(reply, request.action, server, uncertain=uncertain)
            uncertain |= reply.status != 429
            pause(attempt, reply.retry_after)

    def _exchange(self, request: Request) -> Reply:
        body = request.body if isinstance(request.body, bytes | None) else json.dumps(request.body).encode()
        headers = {"Accept": request.accept, "Content-Type": request.content_type}
        headers |= {"Accept-Encoding": "gzip"} if request.compressed else {}
        credentials = self._connection.credentials
        reply = self._connection.exchange(request.method, request.url, body, headers)
        self._had_contact = True
        if reply.status == 401:
            self._connection.renew_credentials(credentials)
            reply = self._connection.exchange(request.method, request.url, body, headers)
        return reply


def _is_from_extension(reply: Reply) -> bool:
    """Whether the fault is that of a webhook or of an APIService's server, and not the API server's own."""
    return b"webhook" in reply.body or reply.body == b"service unavailable\n"


def _decoded(reply: Reply) -> JSON:
    try:
        document = json.loads(reply.body)
    except ValueError:
        document = None
    if not isinstance(document, dict) or "kind" not in document:
        raise ConnectionFault("the reply is cut short, or is not from Kubernetes")
    return document
