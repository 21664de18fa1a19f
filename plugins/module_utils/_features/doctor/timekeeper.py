"""Whether the timekeeper that a cluster expects is running."""

from __future__ import annotations

from collections.abc import Iterator

from ..._base import remedies
from ..._base.finding import Finding
from ..._base.objects import dig
from ..._base.text import duration
from ..._changes.cron_jobs import TIMEKEEPER_INSTALLATION
from ..._live.work.snapshot import Snapshot
from ..._records.store import read_timekeeper_record
from ..._records.timekeeper import TIMEKEEPER_LEASE, Heartbeat

_STOPPED = "timekeeper_stopped"
_MEANWHILE = "Until it runs, no window opens or closes, no limit or allowance applies, and no Event is renewed."


def timekeeper_findings(snapshot: Snapshot) -> Iterator[Finding]:
    if (record := read_timekeeper_record(snapshot.cluster)) is None:
        return
    cluster, owner, key = snapshot.cluster, snapshot.record.owner, TIMEKEEPER_INSTALLATION.cron_job
    lease = cluster.get(*TIMEKEEPER_LEASE)
    cron_job = cluster.get(*key) if record.has_cron_job else None
    if lease is None or (record.has_cron_job and cron_job is None):
        what = f"The timekeeper's {key if lease else TIMEKEEPER_LEASE} is missing."
        yield Finding(_STOPPED, what, "install it again", remedies.reinstall(owner))
        return
    if dig(cron_job, "spec", "suspend"):
        resume = remedies.patch_spec(key.resource.kind, key.name, key.namespace, "suspend", "false")
        yield Finding(_STOPPED, f"The timekeeper's {key} is suspended. {_MEANWHILE}", "resume it", resume)
        return
    heartbeat = Heartbeat.of(lease, cluster.now())
    run_once = remedies.playbook("timekeeper", owner or "")
    if heartbeat.is_stale:
        ago = duration(heartbeat.age)
        last = f"last ran {ago} ago" if heartbeat.renewed_at else f"has not run since it was set up {ago} ago"
        step = "mend the cron entry or AWX schedule that runs it"
        if record.has_cron_job:
            pods = remedies.kubectl_command("describe", "pods", "--namespace", str(key.namespace))
            step = f"see why its Pods do not run, as when kueue_timekeeper_image cannot be pulled: {pods}"
        yield Finding(_STOPPED, f"The timekeeper {last}. {_MEANWHILE}", f"{step} ; to do what is due now", run_once)
        return
    for duty, error in heartbeat.failures.items():
        what = f"The timekeeper's duty {duty} failed in its last pass: {error}"
        yield Finding("timekeeper_failing", what, "mend that, and wait for the next pass or make one", run_once)
