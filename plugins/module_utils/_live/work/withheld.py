"""Work that waits for someone's word: a gate, a hold, an approval or another admission check."""

from __future__ import annotations

from ..._base import remedies
from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import dig
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import PROVISIONING_CONTROLLER
from ..._kueue.labels import GATED_BY_ANNOTATION, gate_names
from ..._kueue.workloads import CheckState, Reservation, Workload
from ..._records.gated_mark import GATE
from ..._records.hold_mark import hold_of_workload
from .snapshot import Snapshot
from .steps import fresh_start, gets_a_new_workload, job_command


def withheld(snapshot: Snapshot, workload: Workload) -> Finding | None:
    if said := workload.kueues_deactivation:
        why = f"{said.rstrip('.')}. Kueue does not queue that Workload again, even if it is made active."
        step = fresh_start(workload)
        if gets_a_new_workload(workload):
            step = "release it, which gets it a new Workload", _release(snapshot, workload)
        return Cause.DEACTIVATED.because(why, *step, reason=workload.eviction_reason or "")
    return _gate(workload) if workload.is_active else _hold(snapshot, workload)


def awaiting_checks(snapshot: Snapshot, workload: Workload, reservation: Reservation) -> Finding:
    checks = reservation.open_checks
    states = "; ".join(map(_state, dict.fromkeys(checks))) or "all have just passed"
    where = some_of(reservation.flavors) or reservation.cluster_queue
    why = f"It holds quota in {where}, and waits for admission checks: {states}."
    if workload.awaits(snapshot.names.restart_check):
        kind, name, _uid = workload.owner
        command = remedies.gated_job(kind, name, workload.namespace, "state=open")
        return Cause.AWAITING_APPROVAL.because(why, "approve its start", command)
    controllers = {dig(snapshot.checks, check.name, "spec", "controllerName") for check in checks} - {None}
    if PROVISIONING_CONTROLLER in controllers:
        command = remedies.listing("ProvisioningRequests", workload.namespace)
        step = "wait for the autoscaler to provision its nodes, which shows in"
        return Cause.AWAITING_CHECKS.because(why, step, command)
    return Cause.AWAITING_CHECKS.because(why, f"wait for {some_of(sorted(controllers)) or 'Kueue'}")


def _hold(snapshot: Snapshot, workload: Workload) -> Finding:
    kind, name, _uid = workload.owner
    hold = hold_of_workload(workload)
    if snapshot.is_gated_job(workload.owner):
        # Its next call would hold a Workload again that was released by hand.
        command = remedies.gated_job(kind, name, workload.namespace, "state=open held=false")
        why = f"It is a gated job, and it is {hold if hold and hold.by else 'held'}."
        return Cause.DEACTIVATED.because(why, "release and open it", command)
    why = f"It is {hold}" if hold and hold.by else workload.eviction_message or "The workload is deactivated"
    return Cause.DEACTIVATED.because(f"{why.rstrip('.')}.", "release it", _release(snapshot, workload))


def _release(snapshot: Snapshot, workload: Workload) -> str:
    return job_command(snapshot, "release", workload.namespace, workload.owner.name)


def _gate(workload: Workload) -> Finding | None:
    if not workload.gates:
        return None
    kind, name, _uid = workload.owner
    why = f"Its admission is gated by {workload.gates}."
    if GATE in gate_names(workload.gates):
        return Cause.GATED.because(why, "open it", remedies.gated_job(kind, name, workload.namespace, "state=open"))
    command = remedies.kubectl("annotate", kind, name, workload.namespace, f"{GATED_BY_ANNOTATION}-")
    return Cause.GATED.because(why, "have that gate opened, or open it", command)


def _state(check: CheckState) -> str:
    return f"{check.name} is {check.state}" + (f" ({check.message.rstrip('.')})" if check.message else "")
