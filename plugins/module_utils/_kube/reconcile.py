"""The one way in which objects are changed: read, compare, write, and note the difference."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Literal, Self

from .._base.objects import JSON, is_terminating, merged
from .._base.patches import merge_patch, without_nulls
from .._base.resources import SECRET, Resource
from .api_errors import Conflict, NotFound
from .cluster import Cluster
from .requests import pause

# What is wanted, given the live object. None asks that the object does not exist. It is called again after a
# conflict, so a decision that it takes holds for the very version that gets written.
Decision = Callable[[JSON | None], JSON | None]  # pylint: disable=unsupported-binary-operation

_CONFLICT_ATTEMPTS = 10
_SHOWN_METADATA = ("name", "namespace", "labels", "annotations")


@dataclass(frozen=True)
class Change:
    """One object before and after a write. None means that it does not exist."""

    subject: str
    before: JSON | None
    after: JSON | None

    @property
    def verb(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "update"

    def __str__(self) -> str:
        return f"{self.verb} {self.subject}"


class Writer:
    """Makes every change to a cluster. Collects the changes of one task. In check mode it writes nothing."""

    def __init__(self, cluster: Cluster, *, check_mode: bool) -> None:
        self.cluster = cluster
        self.check_mode = check_mode
        self.changes: list[Change] = []
        self._guards: list[tuple[Callable[[], None], Collection[Resource] | None]] = []

    @contextmanager
    def guarded(self, guard: Callable[[], None], kinds: Collection[Resource] | None = None) -> Iterator[None]:
        """Call `guard` before each write of these kinds, or with None of any kind. It stops a write by raising."""
        self._guards.append((guard, kinds))
        try:
            yield
        finally:
            self._guards.pop()

    def unreported(self) -> Self:
        """A writer like this one, for changes that the same run takes back. They are left out of `changes`."""
        writer = copy(self)
        writer.changes = []
        return writer

    def reconcile(
        self,
        resource: Resource,
        name: str,
        namespace: str | None,
        wanted: JSON | Decision | None,
        live: JSON | Literal["unread"] | None = "unread",
    ) -> JSON | None:
        """Make the object satisfy what is wanted, and return it. Pass `live` if it was just read."""
        lost_change = None
        attempt = 0
        while True:
            current = self.cluster.get(resource, name, namespace) if live == "unread" or attempt else live
            decided = wanted(current) if callable(wanted) else wanted
            after = _after(current, decided, name, namespace)
            if after == current:
                self.changes += [lost_change] if lost_change else []
                return current
            change = Change(resource.describe(name, namespace), _shown(current, resource), _shown(after, resource))
            try:
                written = after if self.check_mode else self._write(resource, current, decided, after)
            except (Conflict, NotFound) as error:
                attempt += 1
                # A create that is not found lacks its namespace, which trying again does not mend.
                if attempt >= _CONFLICT_ATTEMPTS or (current is None and isinstance(error, NotFound)):
                    raise
                lost_change = change if error.uncertain else lost_change
                pause(attempt - 1)
                continue
            self.changes.append(change)
            return written

    def _write(self, resource: Resource, live: JSON | None, wanted: JSON | None, after: JSON | None) -> JSON | None:
        for guard, kinds in self._guards:
            if kinds is None or resource in kinds:
                guard()
        if live is None:
            return self.cluster.create(resource, after or {})
        if wanted is None:
            self.cluster.delete(resource, live, only_if_unchanged=True)
            return None
        metadata = live["metadata"]
        patch = merge_patch(live, wanted)
        patch["metadata"] = patch.get("metadata", {}) | {"resourceVersion": metadata["resourceVersion"]}
        return self.cluster.patch(resource, metadata["name"], metadata.get("namespace"), patch)


def _after(live: JSON | None, wanted: JSON | None, name: str, namespace: str | None) -> JSON | None:
    if wanted is None:
        return live if live and is_terminating(live) else None
    if live is None:
        return merged(without_nulls(wanted), {"metadata": {"name": name, "namespace": namespace}})
    return merged(live, merge_patch(live, wanted))


def _shown(obj: JSON | None, resource: Resource) -> JSON | None:
    if obj is None:
        return None
    metadata = {key: obj["metadata"][key] for key in _SHOWN_METADATA if key in obj["metadata"]}
    hidden = {"apiVersion", "kind", "metadata", "status"} - {resource.subresource}
    hidden |= {"data", "stringData"} if resource == SECRET else set()
    return {"metadata": metadata} | {key: value for key, value in obj.items() if key not in hidden}
