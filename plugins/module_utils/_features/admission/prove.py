"""Hold a toggle that was just applied to its proof, and mend the switch where that helps."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from ..._base import remedies
from ..._base.errors import ClusterError, GatehouseError, Refused, some_of
from ..._base.objects import labels_of
from ..._base.resources import LOCAL_QUEUE, NAMESPACE
from ..._changes.switching import sync_switch
from ..._kube import Forbidden, TimedOut, Writer, read_afresh, wait_until
from ..._live.proof.rules import Proof, Remedy
from ..._live.proof.run import read_proof
from ..._records import toggle
from ..._records.names import STANDING_LABEL
from ..._records.records import DeploymentRecord, renamed_host_advice
from ..._records.store import last_known_record, read_deployment_records

# The API server and Kueue learn of a write through their caches.
_SECONDS_BEFORE_LISTING, _SECONDS_BEFORE_FAILING = 3, 10
# Kueue works through thousands of new LocalQueues one by one.
_LOCAL_QUEUE_SECONDS = 600


def require_proof(writer: Writer, record: DeploymentRecord, named: Collection[str] = ()) -> Proof:
    """Return the proof that new work does what `record` says, or fail. `named` are the inventory's namespaces."""
    state = "on" if record.admission_enabled else "off"
    proving = _Proving(writer, record, named)
    try:
        proof = proving.run()
    except ClusterError as error:
        raise ClusterError(
            f"Admission is switched {state} for {record.deployment}, but what new work does is unproven. {error}"
        ) from None
    if not proof.obstacle:
        return proof
    verdict = "that is unproven" if proof.is_only_unknown else "new work does not follow"
    sentences = [
        f"Admission is switched {state} for {record.deployment} in {writer.cluster.target}, but {verdict}.",
        proof.obstacle,
        *proving.setbacks,
        f"Next: {_next_step(proof)}",
    ]
    raise GatehouseError(" ".join(sentences), proof=proof.as_result())


def _next_step(proof: Proof) -> str:
    if proof.calls_for(Remedy.RESTORE_CONTROLLER):
        return remedies.RESTORE_CONTROLLER
    if any(each.is_unknown for each in proof.failures):
        return "apply the roles in rbac/ of this release, and run this again"
    return (
        "look for what changes new Jobs there, in Kueue's configuration and webhooks and in the cluster's other "
        "mutating webhooks and policies. Mend that, and run this again"
    )


@dataclass
class _Proving:
    """Asks until the proof holds, or until nothing more would help."""

    writer: Writer
    record: DeploymentRecord
    named: Collection[str]
    setbacks: list[str] = field(default_factory=list)
    """Why the switch could not be mended."""

    def run(self) -> Proof:
        proof = self._settled(self._read(), _SECONDS_BEFORE_LISTING)
        if proof.calls_for(Remedy.LIST_IN_WEBHOOKS):
            try:
                sync_switch(self.writer, self.record.deployment, None, named=self.named, lists_in_webhooks=True)
            except (Forbidden, Refused) as error:
                self.setbacks.append(f"Listing the namespaces in Kueue's webhooks failed too. {error}")
        elif proof.should_queue and proof.calls_for(Remedy.OTHER):
            self._wait_for_local_queues([each.namespace for each in proof.failures])
        proof = self._settled(proof, _SECONDS_BEFORE_FAILING)
        if proof.failures:
            self._require_same_toggle()
        elif not proof.should_queue:
            self._require_none_queues_for_another()
        return proof

    def _read(self) -> Proof:
        return read_proof(self.writer.cluster, self.record.deployment, self.record, self.named)

    def _settled(self, proof: Proof, seconds: float) -> Proof:
        """The proof once it holds, or as it is when the time is up."""

        def obstacle() -> str | None:
            nonlocal proof
            self._require_same_toggle()
            proof = self._read()
            # Waiting gives the credentials no further rights.
            return None if proof.is_only_unknown else proof.obstacle

        if proof.failures:
            with suppress(TimedOut):
                wait_until("new work to follow the toggle", obstacle, seconds)
        return proof

    def _wait_for_local_queues(self, namespaces: Collection[str]) -> None:
        def obstacle() -> str | None:
            queues = {name: self.writer.cluster.get(LOCAL_QUEUE, self.record.local_queue, name) for name in namespaces}
            unseen = [name for name, queue in queues.items() if queue and not queue.get("status")]
            return f"it has not seen those of {some_of(unseen, 3)}" if unseen else None

        wait_until("Kueue to take up the new LocalQueues", obstacle, _LOCAL_QUEUE_SECONDS)

    def _require_same_toggle(self) -> None:
        """Fail for the true reason if another run has switched meanwhile."""
        deployment = self.record.deployment
        read_afresh()
        latest = last_known_record(self.writer.cluster, deployment)
        if latest is None or latest.admission_enabled == self.record.admission_enabled:
            return
        if latest.rollback:
            raise toggle.rolled_back(deployment, latest.rollback)
        state = "on" if latest.admission_enabled else "off"
        raise Refused(f"Another run has switched admission {state} for {deployment} meanwhile ({latest.reason}).")

    def _require_none_queues_for_another(self) -> None:
        """Fail if a namespace of the inventory is enrolled for another deployment, whose admission is still on."""
        cluster = self.writer.cluster
        others = {
            name: other
            for name, namespace in cluster.get_many(NAMESPACE, self.named).items()
            if (other := labels_of(namespace).get(STANDING_LABEL)) not in (None, self.record.deployment)
        }
        if not others:
            return
        still_on = {record.deployment for record in read_deployment_records(cluster) if record.admission_enabled}
        if queueing := sorted(name for name, other in others.items() if other in still_on):
            other = str(others[queueing[0]])
            raise Refused(
                f"New work still queues in {some_of(queueing, 3)} of kueue_namespaces: in the cluster of "
                f"{cluster.target}, {queueing[0]} is enrolled for {other}, and not for {self.record.deployment}. "
                f"Roll that deployment back. {renamed_host_advice(other)}"
            )
