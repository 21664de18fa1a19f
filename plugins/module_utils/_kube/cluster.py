"""Read and write objects as plain JSON. A failed read raises; it never looks like an empty answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from .._base.background import in_background
from .._base.errors import ClusterError, InvalidInput, Refused, some_of
from .._base.names import MANAGER
from .._base.objects import JSON, dig, name_of
from .._base.resources import NAMESPACE, SELF_REVIEW, Resource
from .api_errors import ApiError, Conflict, NotFound, NotServed, PageExpired
from .connection import Connection, Reply
from .kubeconfig import resolve_target
from .prefetching import Read, is_prefetching, read_afresh, sharing_replies
from .requests import ATTEMPTS, Request, Sender, pause
from .transport import CONCURRENCY

# A label's wanted value; True and False ask that it is present or absent.
Labels = Mapping[str, str | bool | Collection[str]]  # pylint: disable=unsupported-binary-operation
Item = TypeVar("Item")
Answer = TypeVar("Answer")

UNKNOWN_USER = "unknown"
PAGE_SIZE = 500
# Up to this many objects, one request each takes a single round trip, and is cheaper than listing them all.
FEW = CONCURRENCY
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_SELECTOR_WORD = re.compile(r"[A-Za-z0-9._/-]*")


class OtherThan(frozenset[str]):
    """A label selector's value that means: the label is present, and has none of these values."""


class Cluster:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.target = resolve_target(options)
        self.is_chosen = bool(options.get("cluster_id")) or not self.target.unchosen_contexts
        connection = Connection(self.target, options)
        self._sender, self.close = Sender(connection), connection.close
        # Not cached_property: before Python 3.12 its lock would make all clusters wait for one that hangs.
        self._identity: str | None = None
        self._user: str | None = None
        self._identity_check: Future[None] | None = None

    def send(self, request: Request) -> JSON:
        if request.method != "GET" or not is_prefetching():
            self.require_expected_identity()
        return self._sender.send(request)

    def deliver(self, request: Request) -> Reply:
        """Send a request, and return the reply as it is, which need not be JSON."""
        self.require_expected_identity()
        return self._sender.deliver(request)

    @contextmanager
    def prefetched(self, *reads: Read) -> Iterator[None]:
        """Make these reads side by side, and answer the same requests from their replies within the block.

        That ends at the first write, wait or `read_afresh`. Leave out any read that must follow another.
        """
        with sharing_replies(*reads):
            if reads:
                self.require_expected_identity()
            yield

    @property
    def identity(self) -> str:
        """The UID of kube-system: it lasts as long as the cluster, whatever contexts and addresses are called."""
        self.require_expected_identity()
        return self._identity or self._read_identity()

    @property
    def user(self) -> str:
        """The name under which the API server knows these credentials, or `unknown` if it does not tell."""
        if self._user is None:
            request = Request("POST", SELF_REVIEW.path(), "ask who these credentials are", body={}, is_question=True)
            try:
                self._user = str(dig(self.send(request), "status", "userInfo", "username", default=UNKNOWN_USER))
            except ApiError:
                self._user = UNKNOWN_USER
        return self._user

    def expect_identity(self, expected: str) -> None:
        """Start to check the cluster's identity. Until that has passed, only prefetches are sent, and none is used."""

        def check() -> None:
            if (found := self._read_identity()) != expected:
                raise Refused(
                    f"kueue_cluster_id is {expected!r}, but the cluster of {self.target} is {found!r}. "
                    "Nothing was changed. Check kueue_kubeconfig and kueue_context, or correct the id."
                )

        self._identity_check = in_background(check)

    def require_expected_identity(self) -> None:
        """Wait for the check that `expect_identity` has started, if any, and raise what it found."""
        if self._identity_check:
            self._identity_check.result()

    def _read_identity(self) -> str:
        request = Request("GET", NAMESPACE.path("kube-system"), "read the cluster's identity")
        self._identity = str(self._sender.send(request)["metadata"]["uid"])
        return self._identity

    def require_chosen(self) -> None:
        """Refuse to change a cluster that was reached only because its context happens to be current."""
        if not self.is_chosen:
            raise Refused(self.why_unchosen)

    @property
    def why_unchosen(self) -> str:
        return (
            f"The kubeconfig has several contexts, and nothing says which one is meant. Nothing is changed in the "
            f"current one, {self.target}. Give the host kueue_context, or the task the option context, as one of: "
            f"{some_of(self.target.unchosen_contexts)}."
        )

    def serves(self, resource: Resource) -> bool:
        try:
            served = self.send(Request("GET", resource.api_path, f"look for the API {resource.api_version}"))
        except (NotFound, NotServed):
            return False
        return any(entry["name"] == resource.plural for entry in served["resources"])

    def api_groups(self) -> set[str]:
        listed = self.send(Request("GET", "/apis", "list the API groups"))
        return {group["name"] for group in listed["groups"]}

    def now(self) -> datetime:
        """The time of the API server's latest reply. Times that are compared with those of objects go by its clock."""
        return self._sender.server_time

    def get(self, resource: Resource, name: str, namespace: str | None = None) -> JSON | None:
        """The object, or None if it does not exist, which is also so when its kind does not."""
        action = f"read {resource.describe(name, namespace)}"
        try:
            return self.send(Request("GET", resource.path(name, namespace), action))
        except NotFound:
            return None
        except NotServed:
            # Every API server has the core kinds, so this is a proxy's answer. A record would pass for absent.
            if not resource.group:
                raise
            return None

    def get_many(self, resource: Resource, names: Collection[str]) -> dict[str, JSON]:
        """Those of the named cluster-wide objects that exist. As for `get`, none does if their kind does not."""
        if len(names) <= FEW:
            return {name_of(obj): obj for obj in concurrently(lambda name: self.get(resource, name), names) if obj}
        wanted = set(names)
        try:
            return {name_of(obj): obj for obj in self.list(resource) if name_of(obj) in wanted}
        except NotServed:
            return {}

    def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: Labels | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Iterator[JSON]:
        """Stream objects a page at a time. Each comes once, also when an expired page token forces a restart."""
        query = {"limit": str(PAGE_SIZE)}
        query |= {"labelSelector": _selector(labels)} if labels else {}
        query |= {"fieldSelector": fields} if fields else {}
        seen: set[str] = set()
        for attempt in range(1, ATTEMPTS + 1):
            try:
                for obj in self._pages(resource, namespace, query, metadata_only=metadata_only):
                    if obj["metadata"]["uid"] not in seen:
                        seen.add(obj["metadata"]["uid"])
                        yield obj
                return
            except PageExpired:
                read_afresh()
                pause(attempt)
        raise ClusterError(f"Could not list {resource.plural}: the page token expired {ATTEMPTS} times. Try again.")

    def list_in(
        self, resource: Resource, namespaces: Collection[str] | None, labels: Labels | None = None, **query: Any
    ) -> Iterator[JSON]:
        """Stream the objects of several namespaces, or with None of all. `query` is as for `list`."""
        stream = partial(self.list, resource, labels=labels, **query)
        if namespaces is None:
            yield from stream()
        elif len(namespaces) <= FEW:
            for objects in concurrently(lambda name: [*stream(namespace=name)], namespaces):
                yield from objects
        else:
            wanted = set(namespaces)
            yield from (obj for obj in stream() if obj["metadata"]["namespace"] in wanted)

    def count(self, resource: Resource) -> int:
        """How many exist in the whole cluster, without reading them."""
        request = Request(
            "GET", resource.path(), f"count {resource.plural}", query={"limit": "1"}, accept=_METADATA_ONLY
        )
        page = self.send(request)
        remaining = dig(page, "metadata", "remainingItemCount")
        if remaining is None and dig(page, "metadata", "continue"):
            return sum(1 for _obj in self.list(resource, metadata_only=True))
        return len(page["items"] or []) + int(remaining or 0)

    def create(self, resource: Resource, obj: JSON, *, dry_run: bool = False, attempts: int = ATTEMPTS) -> JSON:
        if not dry_run:
            self.require_chosen()
        namespace = dig(obj, "metadata", "namespace")
        return self.send(
            Request(
                "POST",
                resource.path(namespace=namespace),
                f"create {resource.describe(name_of(obj), namespace)}",
                query={"fieldManager": MANAGER} | ({"dryRun": "All"} if dry_run else {}),
                body={"apiVersion": resource.api_version, "kind": resource.kind} | obj,
                attempts=attempts,
            )
        )

    def patch(self, resource: Resource, name: str, namespace: str | None, merge_patch: JSON) -> JSON:
        self.require_chosen()
        return self.send(
            Request(
                "PATCH",
                resource.path(name, namespace),
                f"change {resource.describe(name, namespace)}",
                query={"fieldManager": MANAGER},
                body=merge_patch,
                content_type="application/merge-patch+json",
            )
        )

    def delete(self, resource: Resource, live: JSON, *, only_if_unchanged: bool = False) -> None:
        """Delete that very object, and never a successor of the same name."""
        self.require_chosen()
        metadata = live["metadata"]
        name, namespace = metadata["name"], metadata.get("namespace")
        checked = ("uid", "resourceVersion") if only_if_unchanged else ("uid",)
        options = {"propagationPolicy": "Background", "preconditions": {key: metadata[key] for key in checked}}
        action = f"delete {resource.describe(name, namespace)}"
        try:
            self.send(Request("DELETE", resource.path(name, namespace), action, body=options))
        except NotFound:
            return
        except Conflict:
            # Another UID means that the object is gone, perhaps by an attempt whose reply was lost.
            if only_if_unchanged:
                raise

    def _pages(
        self, resource: Resource, namespace: str | None, query: dict[str, str], *, metadata_only: bool
    ) -> Iterator[JSON]:
        action = f"list {resource.plural}" + (f" in namespace {namespace}" if namespace else "")
        accept = _METADATA_ONLY if metadata_only else "application/json"
        while True:
            page = self.send(Request("GET", resource.path(namespace=namespace), action, query=query, accept=accept))
            if "items" not in page:
                raise ClusterError(f"Could not {action}: the API server answered with a {page['kind']}, not a list.")
            yield from page["items"] or []
            token = dig(page, "metadata", "continue")
            if not token:
                return
            query = query | {"continue": token}


def concurrently(work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """Map in order, on several threads. The first error stops what has not started."""
    context = copy_context()
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        return [*pool.map(lambda item: context.copy().run(work, item), items)]


def _selector(labels: Labels) -> str:
    def word(text: str) -> str:
        if not _SELECTOR_WORD.fullmatch(text):
            raise InvalidInput(f"{text!r} cannot be part of a label. Use letters, digits, '.', '_' and '-'.")
        return text

    def term(key: str, wanted: str | bool | Collection[str]) -> str:
        if isinstance(wanted, bool):
            return word(key) if wanted else f"!{word(key)}"
        if isinstance(wanted, str):
            return f"{word(key)}={word(wanted)}"
        values = ",".join(map(word, wanted))
        return f"{word(key)},{key} notin ({values})" if isinstance(wanted, OtherThan) else f"{word(key)} in ({values})"

    return ",".join(term(key, wanted) for key, wanted in labels.items())


def read_ahead(objects: Iterator[JSON]) -> Iterator[JSON]:
    """The same objects and errors, with the next page fetched while this one is worked through."""

    def next_page() -> list[JSON]:
        return [*islice(objects, PAGE_SIZE)]

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next_page)
        while page := coming.result():
            coming = pool.submit(next_page)
            yield from page
