"""Make runs that change the same things take turns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from .._base.resources import LEASE, LOCAL_QUEUE, NAMESPACE, Resource
from .._kube import Read, Writer, needs
from .._kube.lease import Lease
from .._records.names import RECORD_NAMESPACE
from .._records.store import ensure_namespace

Answer = TypeVar("Answer")

TURN_NEEDS = needs("get create patch delete", LEASE, namespace=RECORD_NAMESPACE)
# A killed run holds the others up for this long.
_LEASE_SECONDS = 15
_WAIT_SECONDS = 900


class _NotOurTurn(Exception):
    """Stops an operation at the first write for which it needs a Lease."""

    def __init__(self, lease: Lease) -> None:
        super().__init__()
        self.lease = lease


def in_queues_turn(writer: Writer, operation: Callable[[], Answer], reads: Sequence[Read] = ()) -> Answer:
    """Run an operation while no other run changes the cluster's queues."""
    return _in_turn(writer, "queues", None, operation, reads)


def in_enrollment_turn(
    writer: Writer, deployment: str, operation: Callable[[], Answer], reads: Sequence[Read] = ()
) -> Answer:
    """Run an operation while no other run changes the deployment's namespaces. The toggle needs no turn."""
    return _in_turn(writer, f"enrollment-{deployment}", (NAMESPACE, LOCAL_QUEUE), operation, reads)


def _in_turn(
    writer: Writer,
    name: str,
    kinds: Collection[Resource] | None,
    operation: Callable[[], Answer],
    reads: Sequence[Read],
) -> Answer:
    """Run the operation, and take the Lease only if it comes to write one of these kinds, or with None any kind.

    So a run that is refused or changes nothing waits for nobody. With the Lease the operation starts again, because
    another run may have changed what it has read. `reads` are prefetched each time.
    """
    lease = Lease(writer.cluster, name, RECORD_NAMESPACE, _LEASE_SECONDS)

    def stop() -> None:
        raise _NotOurTurn(lease)

    try:
        with writer.guarded(stop, kinds), writer.cluster.prefetched(*reads):
            return operation()
    except _NotOurTurn as stopped:
        if stopped.lease is not lease:
            raise
    ensure_namespace(writer)
    with lease.acquired(_WAIT_SECONDS), writer.guarded(lease.require_held, kinds), writer.cluster.prefetched(*reads):
        return operation()
