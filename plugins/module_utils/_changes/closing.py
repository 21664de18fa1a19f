"""Close a namespace to new work while its LocalQueues change, and open it again."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from .._base.objects import JSON, labels_of, merged
from .._base.resources import LOCAL_QUEUE, NAMESPACE, Resource
from .._kube import ApiError, Cluster, Forbidden, Need, Writer, wait_until
from .._kueue.labels import DEFAULT_LOCAL_QUEUE
from .._kueue.local_queue import LocalQueue
from .._records.closure import POLICY_NAME, PROBE_NAME, UNMARKED, ClosedTo, policy, policy_binding
from .._records.names import CLOSED_LABEL
from .guardrails.policies import BINDING, POLICY

_POLICY_SECONDS = 30
# Kueue works through a backlog of new LocalQueues one by one.
_KUEUE_SECONDS = 600
_OPEN = {"metadata": {"labels": {CLOSED_LABEL: None}}}
_REFUSED = (400, 403, 409, 422)


class Closing:
    """The means to close namespaces. It reads nothing until it is asked, since most runs close none."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @cached_property
    def is_possible(self) -> bool:
        """Whether the cluster has ValidatingAdmissionPolicies, which came with Kubernetes 1.30."""
        return self._cluster.serves(POLICY)

    @property
    def needs(self) -> list[Need]:
        return [Need("create", kind) for kind in self._missing]

    def install_policy(self, writer: Writer, *, for_new_namespaces: bool = False) -> None:
        """Create the policy if it is missing. A new namespace is to be closed from its start, so wait for that."""
        for kind, wanted in self._missing.items():
            writer.reconcile(kind, POLICY_NAME, None, wanted, None)
        if for_new_namespaces and not writer.check_mode:
            probe = merged(ClosedTo.ALL.mark, {"metadata": {"name": PROBE_NAME}})
            goal = f"{POLICY.describe(POLICY_NAME)} to take effect"
            wait_until(goal, lambda: self._why_open(NAMESPACE, probe), _POLICY_SECONDS)

    def close(self, writer: Writer, namespace: str, closed_to: ClosedTo) -> None:
        if not writer.check_mode:
            writer.unreported().reconcile(NAMESPACE, namespace, None, lambda live: live and closed_to.mark)
            self.wait_until_closed(namespace)

    def wait_until_closed(self, namespace: str) -> None:
        """Wait until the API server refuses work there, or until a rollback has opened the namespace again."""
        probe = {"metadata": {"name": PROBE_NAME, "namespace": namespace}, "spec": {"clusterQueue": PROBE_NAME}}

        def obstacle() -> str | None:
            why = self._why_open(LOCAL_QUEUE, probe)
            return why if why and CLOSED_LABEL in labels_of(self._cluster.get(NAMESPACE, namespace)) else None

        wait_until(f"{POLICY.describe(POLICY_NAME)} to take effect in {namespace}", obstacle, _POLICY_SECONDS)

    @cached_property
    def _missing(self) -> dict[Resource, JSON]:
        wanted = {POLICY: policy(), BINDING: policy_binding()}
        return {kind: obj for kind, obj in wanted.items() if self._cluster.get(kind, POLICY_NAME) is None}

    def _why_open(self, kind: Resource, probe: JSON) -> str | None:
        try:
            self._cluster.create(kind, probe, dry_run=True)
        except ApiError as error:
            if error.status not in _REFUSED:
                raise
            return None if POLICY_NAME in str(error) else str(error)
        return "it does not refuse its probe"


def write_with_marks(writer: Writer, name: str, wanted: JSON, marks: JSON, live: JSON | None) -> None:
    """Change a namespace and mark it in one write. The report leaves the marks out, since they do not last."""
    rehearsal = Writer(writer.cluster, check_mode=True)
    rehearsal.reconcile(NAMESPACE, name, None, _unmarked(wanted), live)
    writer.unreported().reconcile(NAMESPACE, name, None, merged(wanted, marks), live)
    writer.changes += rehearsal.changes


def remove_marks(writer: Writer, namespace: str) -> None:
    """Open a namespace and drop its note of a move, once its LocalQueues are as they should be."""
    _unmark_when_seen(writer, namespace, UNMARKED)


def open_namespace(writer: Writer, namespace: str) -> None:
    """Open a namespace, and leave any note of a move."""
    _unmark_when_seen(writer, namespace, _OPEN)


def open_closed(writer: Writer, namespaces: Mapping[str, JSON]) -> None:
    """Open those that are closed, because admission is off. The policy cannot see a switch in the webhooks."""
    for name in (name for name, namespace in namespaces.items() if CLOSED_LABEL in labels_of(namespace)):
        with suppress(Forbidden):
            writer.reconcile(NAMESPACE, name, None, lambda live: live and _OPEN)


def remove_policy(writer: Writer) -> None:
    for kind in (BINDING, POLICY):
        writer.reconcile(kind, POLICY_NAME, None, None)


def _unmark_when_seen(writer: Writer, namespace: str, unmarked: JSON) -> None:
    """Wait until Kueue has seen the namespace's default LocalQueue, if it has one, and then take marks off."""

    def obstacle() -> str | None:
        queue = writer.cluster.get(LOCAL_QUEUE, DEFAULT_LOCAL_QUEUE, namespace)
        is_unseen = queue and not LocalQueue.from_json(queue).has_status
        return "it has no status yet. Once the controller works, run this again" if is_unseen else None

    if not writer.check_mode:
        wait_until(f"Kueue to see {LOCAL_QUEUE.describe(DEFAULT_LOCAL_QUEUE, namespace)}", obstacle, _KUEUE_SECONDS)
        writer.unreported().reconcile(NAMESPACE, namespace, None, lambda live: live and unmarked)


def _unmarked(wanted: JSON) -> JSON:
    """What is wanted of a namespace, and that it has no marks."""
    metadata = wanted.get("metadata", {})
    return {"metadata": {part: metadata.get(part, {}) | unset for part, unset in UNMARKED["metadata"].items()}}
