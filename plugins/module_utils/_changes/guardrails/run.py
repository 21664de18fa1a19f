"""Install and remove the guardrails."""

from __future__ import annotations

from contextlib import suppress

from ..._base.errors import Refused
from ..._base.objects import JSON, name_of
from ..._base.resources import Key
from ..._inventory.declaration import Declaration
from ..._kube.api_errors import NotServed
from ..._kube.cluster import Cluster
from ..._kube.permissions import Need, needs
from ..._kube.reconcile import Writer
from .policies import BINDING, GUARDRAIL_LABELS, POLICY, guardrail_objects, keeps_classes


class Guardrails:
    """The policies that are wanted, beside those that exist. Without a declaration, none is wanted."""

    def __init__(self, cluster: Cluster, declared: Declaration | None) -> None:
        self._wanted = guardrail_objects(declared) if declared else {}
        self._live: dict[Key, JSON] = {}
        if self._wanted and not cluster.serves(POLICY):
            raise Refused(f"kueue_guardrails needs {POLICY.kind}, which came with Kubernetes 1.30. Set it to off.")
        with suppress(NotServed):
            for kind in (BINDING, POLICY):
                self._live |= {Key(kind, name_of(obj)): obj for obj in cluster.list(kind, labels=GUARDRAIL_LABELS)}

    @property
    def removes_any(self) -> bool:
        return bool(self._live.keys() - self._wanted.keys())

    @property
    def opens_classes(self) -> bool:
        """Whether the policies stay, and would no longer keep any priority class for certain namespaces."""
        kept_now, kept_then = (any(map(keeps_classes, each.values())) for each in (self._live, self._wanted))
        return bool(self._wanted) and kept_now and not kept_then

    @property
    def needs(self) -> list[Need]:
        spare = self._live.keys() - self._wanted.keys()
        return needs("create patch", *(key.resource for key in self._wanted)) + needs(
            "delete", *(key.resource for key in spare)
        )

    def apply(self, writer: Writer) -> None:
        for key in {**self._wanted, **self._live}:
            writer.reconcile(*key, self._wanted.get(key), self._live.get(key))
