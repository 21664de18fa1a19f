"""One gated job in the cluster: the object, its Workload and its Pods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, uid_of
from ..._changes.readmission import remaining_pods
from ..._kube import Cluster, Writer
from ..._live.project_queues import QueueCheck
from .rules.order import Order


@dataclass(frozen=True)
class GatedJob:
    order: Order
    queue_check: QueueCheck
    connect: Callable[[], Writer]
    timeout: int
    warn: Callable[[str], None]

    @property
    def writer(self) -> Writer:
        return self.connect()

    @property
    def cluster(self) -> Cluster:
        return self.writer.cluster

    def read(self) -> JSON | None:
        return self.cluster.get(self.order.kind, self.order.name, self.order.namespace)

    def reread(self, known: JSON) -> JSON:
        return self._same(known, self.read())

    def change(self, known: JSON, wanted: Callable[[JSON], JSON]) -> JSON:
        """Patch the job. `wanted` is asked again after a conflict, so a hold that came meanwhile stands."""
        name, namespace = self.order.name, self.order.namespace
        written = self.writer.reconcile(
            self.order.kind, name, namespace, lambda live: wanted(self._same(known, live)), known
        )
        return written or known

    def remaining_pods(self) -> list[str]:
        return remaining_pods(self.cluster, self.order.kind, self.order.name, self.order.namespace)

    def require_no_pods(self) -> None:
        if pods := self.remaining_pods():
            raise Refused(
                f"{self.order.subject} cannot start while Pods of its earlier run remain: {some_of(pods)}. "
                "Try again when they have gone.",
                reason="PodsRemain",
                retryable=True,
                remaining_pods=pods,
            )

    def _same(self, known: JSON, live: JSON | None) -> JSON:
        if live is None or uid_of(live) != uid_of(known):
            raise Refused(f"{self.order.subject} was deleted meanwhile. Try again.", retryable=True)
        return live
