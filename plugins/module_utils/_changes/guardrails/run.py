"""Install and remove the guardrails."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from ..._base.errors import Refused
from ..._base.objects import JSON, name_of
from ..._base.resources import Key
from ..._inventory.declaration import OFF, Declaration
from ..._kube import Read
from ..._kube.api_errors import NotServed
from ..._kube.cluster import Cluster
from ..._kube.permissions import Need, needs
from ..._kube.reconcile import Writer
from ..._kueue.kinds import JOB
from ..._records.closure import UNQUEUED_POLICY_NAME
from ..._records.records import ClusterRecord
from .policies import (
    BINDING,
    CLASSES_POLICY_NAME,
    GUARDRAIL_LABELS,
    POLICY,
    guardrail_objects,
    keeps_classes,
    unqueued_objects,
)


class Guardrails:
    """The policies that are wanted, beside those that exist. Without a declaration, none is wanted."""

    def __init__(self, cluster: Cluster, declared: Declaration | None, record: ClusterRecord | None = None) -> None:
        self._wanted: dict[Key, JSON] = {}
        self._live: dict[Key, JSON] = {}
        self._is_off = declared is None or declared.guardrails == OFF
        if declared and cluster.serves(POLICY):
            self._wanted = guardrail_objects(declared, _always_queued(record or ClusterRecord()))
        elif declared and (declared.enforces_classes or declared.guardrails not in (None, OFF)):
            raise Refused(
                f"kueue_guardrails, and a priority class with namespaces, need {POLICY.kind}, which came with "
                "Kubernetes 1.30. Set kueue_guardrails to off."
            )
        with suppress(NotServed):
            for kind in (BINDING, POLICY):
                self._live |= {Key(kind, name_of(obj)): obj for obj in cluster.list(kind, labels=GUARDRAIL_LABELS)}

    @property
    def removes_any(self) -> bool:
        """Whether a policy goes that only kueue_guardrails asks for."""
        going = {key.name for key in self._live.keys() - self._wanted.keys()}
        return bool(going - {CLASSES_POLICY_NAME, UNQUEUED_POLICY_NAME})

    @property
    def opens_classes(self) -> bool:
        """Whether no priority class would be kept for certain namespaces any more, although they are not off."""
        kept_now, kept_then = (any(map(keeps_classes, each.values())) for each in (self._live, self._wanted))
        return not self._is_off and kept_now and not kept_then

    @property
    def needs(self) -> list[Need]:
        spare = self._live.keys() - self._wanted.keys()
        return needs("create patch", *(key.resource for key in self._wanted)) + needs(
            "delete", *(key.resource for key in spare)
        )

    def apply(self, writer: Writer) -> None:
        for key in {**self._wanted, **self._live}:
            writer.reconcile(*key, self._wanted.get(key), self._live.get(key))


def guardrail_reads(cluster: Cluster) -> list[Read]:
    """What to prefetch for Guardrails."""
    lists = (partial(cluster.list, kind, labels=GUARDRAIL_LABELS) for kind in (BINDING, POLICY))
    return [partial(cluster.serves, POLICY), *lists]


def stop_guarding(writer: Writer, record: ClusterRecord, frameworks: Collection[str]) -> None:
    """Before Kueue is left with these integrations, stop refusing the unqueued work of any other kind."""
    kept = [each for each in record.frameworks if each in frameworks]
    if record.published_queues and len(kept) < len(record.frameworks):
        key = Key(POLICY, UNQUEUED_POLICY_NAME)
        narrower = unqueued_objects(record.published_queues.names, kept)[key]
        writer.reconcile(*key, lambda live: live and narrower)


def _always_queued(record: ClusterRecord) -> list[str]:
    """The integrations that can be relied on. Someone else's Kueue can lose any other without notice."""
    return [each for each in record.frameworks if each == JOB.framework or not record.is_external]
