"""Gather what the status playbook shows, and write its files."""

import json
import os
import platform
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from ..._base.errors import InvalidInput, raise_faults
from ..._base.objects import JSON, now
from ..._base.resources import CLUSTER_QUEUE
from ..._kube import Cluster
from ..._site.record_store import read_deployment_record
from ..._site.settings import Settings
from ..._site.work.snapshot import QUEUES, Snapshot
from .job_cache import JobCache
from .job_report import JobReport
from .job_search import JobSearch
from .outside import OutsideQuota
from .queue_report import detailed_report, queue_report
from .report.page import status_page
from .rules.queues import Charged


def status_report(cluster: Cluster, settings: Settings, *, by_deployment: bool, write: bool) -> JSON:
    deployment, autoscaled = settings.deployment, settings.node_autoscaler
    named = {"json": settings.status_json, "html": settings.status_html}
    paths = {kind: Path(os.path.abspath(os.path.expanduser(name))) for kind, name in named.items() if name}
    raise_faults(_path_faults(paths))
    if by_deployment:
        paths = {kind: path.with_stem(f"{path.stem}-{deployment}") for kind, path in paths.items()}
    search = JobSearch(deployment, settings.job_ids or None, str(settings.job_subject) or None, services=True)
    is_narrow = bool(search.job_ids or search.subject)

    snapshot = Snapshot(cluster, node_autoscaler=autoscaled)
    report: JSON = {
        "deployment": deployment,
        "cluster_id": None,
        "read_at": now(),
        "admission_enabled": None,
        "jobs": JobReport(search, JobCache.off(), autoscaled).read(cluster) if is_narrow else None,
        "queues": [],
        "missing_queues": [],
        "exempt_services": [],
        "outside_quota": [],
    }
    work: list[Charged] = []

    def about_the_cluster() -> JSON:
        record = read_deployment_record(cluster, deployment)
        found: JSON = {"cluster_id": cluster.identity, "admission_enabled": bool(record and record.admission_enabled)}
        if not (snapshot.record.destinations or cluster.serves(CLUSTER_QUEUE)):
            return found
        # A question about one job should not cost a read of the backlog.
        if is_narrow and not paths:
            return found | queue_report(snapshot, others=True) | {"controller_fault": snapshot.controller_fault}
        outside, keep = OutsideQuota(snapshot), work.append if paths else lambda _: None
        found |= detailed_report(
            snapshot, None, settings.status_top, others=True, keep=keep, inspect=outside.see_workload
        )
        return found | outside.as_result()

    report |= (snapshot.if_allowed(QUEUES, about_the_cluster) or {}) if search.is_by_name else about_the_cluster()
    report["unseen"] = sorted(snapshot.unseen.union(*(job["unseen"] for job in report["jobs"] or ())))

    moment = datetime.now(UTC)
    rows = [entry.as_result(moment) for entry in work]
    written = paths if write else {}
    for kind, path in written.items():
        _replace(path, status_page(report, rows) if kind == "html" else json.dumps(report | {"work": rows}) + "\n")
    return report | {"files": [*map(str, written.values())]}


def _path_faults(paths: dict[str, Path]) -> Iterator[str]:
    for kind, path in paths.items():
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            yield (
                f"kueue_status_{kind} is {str(path)!r}. "
                f"Name a file in a folder that exists and can be written on {platform.node()}."
            )


def _replace(path: Path, text: str) -> None:
    """A web server that serves the file never sees half of it."""
    staged = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        staged.write_text(text, encoding="utf-8", errors="replace")
        staged.replace(path)
    except OSError as error:
        staged.unlink(missing_ok=True)
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. Name another file.") from None
