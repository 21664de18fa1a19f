"""Gather what the status playbook shows, and write its files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import islice

from ..._base.errors import Refused
from ..._base.files import output_paths, replace_file
from ..._base.objects import JSON, now
from ..._base.resources import CLUSTER_QUEUE
from ..._changes.notices.run import Notices
from ..._inventory.settings import StatusSettings
from ..._kube import Cluster, Read, Writer
from ..._live.work.forecasts import Forecasts, add_forecasts
from ..._live.work.outside import OutsideQuota
from ..._live.work.snapshot import QUEUES, Snapshot
from ..._live.work.snapshot_reads import backlog_reads, setting_reads
from ..._records.change_log import LOG_NAME, MOST_ENTRIES, read_log
from ..._records.store import is_recorded, read_deployment_record, stored_config_map
from .job_cache import JobCache
from .job_report import JobReport
from .job_search import JobSearch
from .queue_report import detailed_report, queue_report
from .quota_sharing import sharing_quota_with
from .report.page import status_page
from .rules.queues import Charged
from .work_rows import WorkRows

_PAGE = "kueue_status_html"
_LOG = "the log of changes"


def status_report(
    cluster: Cluster,
    settings: StatusSettings,
    cache: JobCache,
    warn: Callable[[str], None],
    *,
    file_suffix: str | None,
    write: bool,
    publisher: Writer | None = None,
) -> JSON:
    """Gather the report. With a `publisher`, a status of the whole cluster also tells each waiting job why it waits."""
    deployment, autoscaled = settings.deployment, settings.node_autoscaler
    named = {"kueue_status_json": settings.status_json, _PAGE: settings.status_html}
    paths = output_paths({key: name for key, name in named.items() if name}, file_suffix)
    search = JobSearch(
        deployment,
        settings.job_ids or None,
        str(settings.job_subject) or None,
        services=True,
        user_label=settings.user_label,
    )
    # A question about one job should not cost an explanation of the whole backlog.
    is_brief = search.is_narrow and not paths

    snapshot = Snapshot(cluster, node_autoscaler=autoscaled)
    report: JSON = {
        "deployment": deployment,
        "cluster": str(cluster.target),
        "cluster_id": None,
        "read_at": now(),
        "admission_enabled": None,
        "jobs": None,
        "queues": [],
        "missing_queues": [],
        "exempt_services": [],
        "outside_quota": [],
    }
    publishes = publisher is not None and not search.is_narrow
    forecasts = Forecasts(snapshot) if settings.status_forecast or publishes else None
    notices = Notices(forecasts) if forecasts and publishes else None
    rows = WorkRows(forecasts)

    def about_the_cluster() -> JSON:
        record = read_deployment_record(cluster, deployment)
        is_on: bool | None = record is not None and record.admission_enabled
        if record is None and search.is_by_name:
            is_on = None  # Someone who asks for namespace/name need not have a deployment.
        found: JSON = {"cluster_id": cluster.identity, "admission_enabled": is_on}
        if not (snapshot.record.published_queues or cluster.serves(CLUSTER_QUEUE)):
            return found
        if is_brief:
            return found | queue_report(snapshot, others=True) | {"controller_fault": snapshot.controller_fault}
        outside = OutsideQuota(snapshot)
        found |= detailed_report(
            snapshot,
            None,
            settings.status_top,
            others=True,
            keep=partial(_keep, rows if paths else None, notices),
            inspect=outside.see_workload,
            forecasts=forecasts,
            user_label=settings.user_label,
        )
        return found | outside.as_result()

    def latest_changes() -> list[JSON]:
        return [*map(asdict, islice(read_log(cluster, warn), min(settings.status_changes, MOST_ENTRIES)))]

    reads: list[Read] = [lambda: cluster.identity, partial(is_recorded, cluster, deployment)]
    reads += [partial(stored_config_map, cluster, LOG_NAME)] if settings.status_changes else []
    # A few jobs need what the whole cluster shares, and no namespace but their own.
    reads += setting_reads(Snapshot(cluster, ())) if is_brief else backlog_reads(snapshot)
    with cluster.prefetched(*reads):
        if search.is_narrow:
            report["jobs"] = JobReport(search, cache, autoscaled).read(cluster)
        report |= (snapshot.if_allowed(QUEUES, about_the_cluster) or {}) if search.is_by_name else about_the_cluster()
        # The log is one of the records, so it is not named again to someone who has not seen those.
        report["changes"] = None if QUEUES in snapshot.unseen else snapshot.if_allowed(_LOG, latest_changes)
        if forecasts and (jobs := report["jobs"]):
            add_forecasts(jobs, Forecasts(sharing_quota_with(jobs, snapshot)) if is_brief else forecasts)
    report["unseen"] = sorted(snapshot.unseen.union(*(job["unseen"] for job in report["jobs"] or ())))

    if notices and publisher:
        report["published"] = _published(notices, publisher, settings.status_publish_limit, warn)

    written = paths if write else {}
    for key, path in written.items():
        replace_file(path, status_page(report, rows) if key == _PAGE else rows.as_json_after(report))
    page = written.get(_PAGE)
    return {"report": report | {"files": [*map(str, written.values())]}, "page": page and str(page)}


def _keep(rows: WorkRows | None, notices: Notices | None, charged: Charged) -> None:
    if rows is not None:
        rows.keep(charged)
    if notices:
        notices.see(charged.work)


def _published(notices: Notices, writer: Writer, limit: int, warn: Callable[[str], None]) -> JSON | None:
    """Publish if these credentials may. Those who may only read share the inventory, and still get their status."""
    try:
        return notices.publish(writer, limit, warn)
    except Refused as refusal:
        warn(f"kueue_status_publish is true, but no Event was written. {refusal}")
        return None
