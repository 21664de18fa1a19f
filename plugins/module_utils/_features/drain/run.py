"""One poll of a drain. The action plugin repeats it, and prints in between."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from ..._base.errors import ClusterError, GatehouseError
from ..._base.finding import Finding, in_one_message
from ..._base.objects import JSON, uid_of
from ..._base.resources import WORKLOAD
from ..._changes.waking import Waker
from ..._kube import Cluster, Forbidden, Writer, concurrently
from ..._kube.api_errors import is_final, refused_since
from ..._kueue.causes import Cause
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.jobs import still_needs_kueue
from ..._kueue.kinds import KINDS
from ..._kueue.workloads import Workload
from ..._live.queues import NOTICE_SECONDS, read_queues
from ..._live.traces import require_trace
from ..._live.work.findings import controller_finding, remaining_findings, source_findings
from ..._live.work.listing import take_census
from ..._live.work.snapshot import Snapshot
from ..._live.work.work import Work
from ..._records.records import DeploymentRecord, PublishedQueues
from ..._records.store import read_deployment_record
from .report import progress_line, remaining_result
from .rules import Cursor, Watched, idle_findings, is_or_may_be_running, stray_findings, worth_watching

_MOST_LISTED = 100
_WOKEN = Cause.WAITING_FOR_QUOTA.because("It fits, and its stalled queue was woken.", "wait for it")


@dataclass
class _Look:
    """What one poll saw."""

    progress: str
    workloads: dict[Watched, Workload]
    work: list[Work] | None = None
    """All the work that is left, which only a census knows."""
    findings: list[Finding] = field(default_factory=list)
    backlog: int = 0
    """How much work may stay."""


@dataclass(frozen=True)
class Drain:
    writer: Writer
    described: DeploymentRecord
    """The deployment as the inventory has it, for a cluster that has no record of it."""
    whole_cluster: bool
    until_idle: bool
    timeout: int
    warn: Callable[[str], None]
    must_exist: bool = False
    """Whether a cluster with no trace of the deployment is the wrong one, and not a drained one."""

    def poll(self, cursor: Cursor) -> JSON:
        """Look once at what is left. The result holds a cursor if there is to be another poll."""
        if self.must_exist and not cursor.has_read:
            require_trace(self.writer.cluster, self.described.deployment, drained=False)
        is_last = self.writer.check_mode or time.time() >= cursor.deadline
        look, controller_is_down = self._poll_work(cursor, needs_census=is_last)
        cursor.has_read, cursor.refused_since = True, None
        drained = look.work == [] and not controller_is_down
        news = [each for each in look.findings if each.needs_someone and each.code not in cursor.announced]
        cursor.announced += [finding.code for finding in news]
        result = {"drained": drained, "progress": look.progress, "news": [*map(str, news)]}
        if not (drained or is_last):
            return result | {"cursor": asdict(cursor)}
        work = look.work or []
        result |= {
            "remaining_count": len(work),
            "remaining": [*map(remaining_result, work[:_MOST_LISTED])],
            "findings": [finding.as_result() for finding in look.findings],
        }
        result |= {"backlog_count": look.backlog} if self.until_idle else {}
        if drained or self.writer.check_mode:
            return result
        headline = f"Not drained after {self.timeout} seconds: {len(work)} left. Nothing was cancelled."
        raise GatehouseError(in_one_message(headline, look.findings), _headline=headline, **result)

    def _poll_work(self, cursor: Cursor, *, needs_census: bool) -> tuple[_Look, bool]:
        """List the work that remains, and say whether the controller is down."""
        cluster = self.writer.cluster
        snapshot = Snapshot(cluster, assumed=[self.described])
        record = snapshot.record
        queues = read_queues(cluster, snapshot.role_of_queue)
        look = (
            None if needs_census else _glance(cluster, cursor, queues, holders_only=self.until_idle)
        ) or self._census(snapshot, cursor, queues)
        # A cluster without Kueue has no controller to miss.
        fault = snapshot.controller_fault if record.controller or cluster.serves(WORKLOAD) else None
        if fault:
            look.findings.insert(0, controller_finding(fault))
        elif record.published_queues:
            self._wake_stalled(record.published_queues, queues, look, cursor)
        look.findings += remaining_findings(look.work or ())
        return look, bool(fault)

    def _census(self, snapshot: Snapshot, cursor: Cursor, queues: dict[str, ClusterQueue]) -> _Look:
        name, census = self.described.deployment, take_census(snapshot)
        work = [each for each in census if self.whole_cluster or name in each.namespace.deployments]
        records = [each for each in snapshot.deployments.values() if self.whole_cluster or each.deployment == name]
        # The record says which namespaces are the deployment's, so a lost one must not pass for an empty answer.
        read_deployment_record(snapshot.cluster, name)
        backlog = [each for each in work if self.until_idle and not is_or_may_be_running(each)]
        work = [*filter(is_or_may_be_running, work)] if self.until_idle else work
        cursor.watched = worth_watching(work)
        cursor.unwatched = len(work) - len(cursor.watched)
        workloads = {Watched.of(each): each.workload for each in work if each.workload}
        running = sum(workload.is_admitted for workload in workloads.values())
        findings = [*(idle_findings(work, backlog, name) if self.until_idle else source_findings(records, work))]
        findings += stray_findings(census, queues)
        return _Look(progress_line(len(work), running, queues.values()), workloads, work, findings, len(backlog))

    def _wake_stalled(
        self, published_queues: PublishedQueues, queues: dict[str, ClusterQueue], look: _Look, cursor: Cursor
    ) -> None:
        try:
            waker = Waker(self.writer, published_queues, self.warn)
            waker.end_interrupted_wake()
            for name, queue in queues.items():
                waiting = (
                    workload
                    for watched, workload in look.workloads.items()
                    if watched.waits_in == name and watched.uid not in cursor.woken_for
                )
                stalled = {
                    each.job.uid
                    for each in look.work or ()
                    if each.cause is Cause.QUEUE_STALLED and each.cluster_queue == name
                }
                # A census has watched a stalled queue already.
                if overlooked := waker.wake_if_stalled(queue, waiting, 0 if stalled else NOTICE_SECONDS):
                    cursor.woken_for.append(overlooked.uid)
                    if look.work and not self.writer.check_mode:
                        look.work = [
                            each._replace(finding=_WOKEN) if each.job.uid in stalled else each for each in look.work
                        ]
        except Forbidden as error:
            # Someone who may only read can still watch a drain.
            what = f"A queue has stalled beside free quota, and could not be woken. {error}"
            look.findings.append(Finding("queue_stalled", what, "run the drain with the non-owner's permissions"))


def after_failed_poll(error: ClusterError, cursor: Cursor, *, check_mode: bool) -> JSON:
    """Go on or give up after a failed read. An outage of the API is never taken for an empty cluster."""
    cursor.refused_since = refused_since(error, cursor.refused_since)
    is_hopeless = is_final(error, cursor.refused_since) or (cursor.refused_since and not cursor.has_read)
    if is_hopeless or check_mode or time.time() >= cursor.deadline:
        raise ClusterError(f"Whether anything is left is unknown. {error}", drained=False) from None
    return {"drained": False, "progress": f"Unknown. {error}", "news": [], "cursor": asdict(cursor)}


def _glance(cluster: Cluster, cursor: Cursor, queues: dict[str, ClusterQueue], *, holders_only: bool) -> _Look | None:
    """Look at the watched work alone, and return None if all of it has gone."""

    def read(watched: Watched) -> JSON | None:
        kind = KINDS.get(watched.kind)
        live = cluster.get(kind or WORKLOAD, watched.name, watched.namespace)
        if live is None or uid_of(live) != watched.uid:
            return None
        if kind:
            return live if still_needs_kueue(kind, live) and not holders_only else None
        workload = Workload.of(live)
        return None if workload.is_finished or (holders_only and not workload.reservation) else live

    found = {
        watched: live for watched, live in zip(cursor.watched, concurrently(read, cursor.watched), strict=True) if live
    }
    cursor.watched = [*found]
    if not found:
        return None
    workloads = {watched: Workload.of(live) for watched, live in found.items() if watched.kind == WORKLOAD.kind}
    running = None if cursor.unwatched else sum(each.is_admitted for each in workloads.values())
    return _Look(progress_line(len(found) + cursor.unwatched, running, queues.values()), workloads)
