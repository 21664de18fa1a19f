"""Ask for permissions up front, so that a missing one stops a task before its first write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .._base.errors import Refused, some_of
from .._base.resources import ACCESS_REVIEW, Resource
from .api_errors import APPLY_RBAC_AGAIN, Forbidden
from .cluster import Cluster, concurrently
from .requests import Request


class Need(NamedTuple):
    """One RBAC permission that a task needs."""

    verb: str
    resource: Resource
    namespace: str | None = None
    name: str | None = None

    def __str__(self) -> str:
        what = ".".join(filter(None, [self.resource.plural, self.resource.group]))
        what += f"/{self.resource.subresource}" if self.resource.subresource else ""
        return f"{self.verb} {what}" + (f" in {self.namespace}" if self.namespace else "")


class PlanningCluster(Cluster):
    """A cluster as a plan reads it. Other credentials will make the writes, so these are not asked for any."""


@contextmanager
def skip_if_forbidden_in_plan(cluster: Cluster, what: str, warn: Callable[[str], None]) -> Iterator[None]:
    """Let a plan go on without a check that its credentials may not make, and warn of that."""
    try:
        yield
    except Forbidden:
        if not isinstance(cluster, PlanningCluster):
            raise
        warn(f"Not checked with these credentials: {what}.")


def needs(verbs: str, *resources: Resource, namespace: str | None = None) -> list[Need]:
    return [Need(verb, resource, namespace) for resource in resources for verb in verbs.split()]


def missing_permissions(cluster: Cluster, needed: Iterable[Need]) -> list[str]:
    unique = [] if isinstance(cluster, PlanningCluster) else list(dict.fromkeys(needed))
    answers = concurrently(lambda need: is_allowed(cluster, need), unique)
    return [str(need) for need, allowed in zip(unique, answers, strict=True) if not allowed]


def require_permissions(cluster: Cluster, purpose: str, needed: Iterable[Need]) -> None:
    if missing := missing_permissions(cluster, needed):
        raise Refused(
            f"These credentials may not {purpose}. They lack: {some_of(missing)}. "
            f"Nothing was changed. Grant that, or use credentials that have it. {APPLY_RBAC_AGAIN}.",
            missing_permissions=missing,
        )


def is_allowed(cluster: Cluster, need: Need) -> bool:
    attributes = {
        "verb": need.verb,
        "group": need.resource.group,
        "resource": need.resource.plural,
        "subresource": need.resource.subresource,
        "namespace": need.namespace,
        "name": need.name,
    }
    body = {"spec": {"resourceAttributes": attributes}}
    request = Request("POST", ACCESS_REVIEW.path(), f"ask for permission to {need}", body=body, is_question=True)
    return bool(cluster.send(request)["status"]["allowed"])
