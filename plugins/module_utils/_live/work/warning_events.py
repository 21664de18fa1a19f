"""The Warning events of a cluster's work, which say what its objects do not."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from ..._base.names import MANAGER
from ..._base.objects import JSON, dig, grouped, namespace_of
from ..._base.resources import EVENT, WORKLOAD
from ..._kube import Cluster
from ..._kueue.workloads import Owner
from .related import OWN_NAMESPACES, OwnerChain

# Our own Events only repeat an earlier answer.
_WARNINGS = f"type=Warning,source!={MANAGER}"
_OF_WORKLOADS = f"{_WARNINGS},involvedObject.kind={WORKLOAD.kind}"
_OF_THE_REST = f"{_WARNINGS},involvedObject.kind!={WORKLOAD.kind}"


class WarningEvents:
    """Reads a namespace's warnings when it is first asked about. `namespaces` are all that will be, or None for any."""

    def __init__(self, cluster: Cluster, namespaces: Collection[str] | None, owner_chain: OwnerChain) -> None:
        self._cluster = cluster
        self._scope = namespaces
        self._owner_chain = owner_chain
        self._of_workloads: dict[str, list[JSON]] = {}
        self._of_the_rest: dict[str, list[JSON]] = {}

    def latest(self, namespace: str, uid: str) -> JSON | None:
        """The latest about a job or a Pod, or about what it made.

        Trouble in more than a few namespaces is likely to be in many, so the others are then read together.
        """
        if namespace not in self._of_the_rest and len(self._of_the_rest) < OWN_NAMESPACES:
            self._of_the_rest[namespace] = self._read([namespace], _OF_THE_REST)
        known = self._of_the_rest if namespace in self._of_the_rest else self._of_every_namespace
        return self._first_about(uid, known.get(namespace, ()))

    def latest_of_workload(self, namespace: str, uid: str) -> JSON | None:
        """The latest about a Workload. Every Workload that waits has one, so only that namespace's are read."""
        if namespace not in self._of_workloads:
            self._of_workloads[namespace] = self._read([namespace], _OF_WORKLOADS)
        return self._first_about(uid, self._of_workloads[namespace])

    @cached_property
    def _of_every_namespace(self) -> dict[str, list[JSON]]:
        return grouped(self._read(self._scope, _OF_THE_REST), namespace_of)

    def _read(self, namespaces: Collection[str] | None, fields: str) -> list[JSON]:
        return sorted(self._cluster.list_in(EVENT, namespaces, fields=fields), key=event_time, reverse=True)

    def _first_about(self, uid: str, events: Iterable[JSON]) -> JSON | None:
        def is_about_it(event: JSON) -> bool:
            subject = Owner(*(event["involvedObject"].get(key, "") for key in Owner._fields))
            return any(each.uid == uid for each in self._owner_chain.ancestors([subject]))

        return next(filter(is_about_it, events), None)


def event_time(event: JSON) -> str:
    """When the event last happened, to the second as other timestamps are."""
    latest = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
    return re.sub(r"\.\d+", "", latest or event["metadata"]["creationTimestamp"])
