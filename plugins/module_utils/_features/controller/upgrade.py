"""The checks before and after a change to a controller that has worked."""

from __future__ import annotations

import time
from collections.abc import Collection

from ..._base.errors import ClusterError, Refused, some_of
from ..._base.libraries import yaml
from ..._base.objects import JSON, dig, name_of
from ..._base.resources import CLUSTER_QUEUE, CRD, WORKLOAD, Resource
from ..._changes.release_state import ReleaseState
from ..._changes.review.integrations import abandoned_work
from ..._hawk.canary.objects import SCRATCH_LABELS
from ..._helm.command import Helm, values_file
from ..._inventory.settings import ControllerSettings
from ..._kube import Cluster, Writer, concurrently, require_permissions, wait_until
from ..._kueue.chart import RELEASE
from ..._kueue.cluster_queue import activity_obstacle
from ..._kueue.jobs import GenericJob
from ..._kueue.kinds import JOB, POD
from ..._kueue.labels import KUEUE_MANAGED_LABEL, QUEUE_LABEL
from ..._kueue.objects import CONFIGURATION
from ..._kueue.versions import KueueVersion, Trait
from ..._live.controller.memory import capacity_fault, memory_in_values
from ..._live.kueue_api import kueue_objects
from ..._live.work.listing import stream_work
from ..._live.work.snapshot import Snapshot
from ..._records.backup import Backup, Origin
from ..._records.store import read_cluster_record
from . import rules as upgrades
from .rules import WorkBefore
from .storage import crds_with_older_versions, rewrite_needs

_PROBE_QUEUE = "gatehouse-kueue-probe"
# A new leader looks at every Workload within moments of its first reconcile.
_FIRST_PASS_SECONDS = 3


def require_safe_upgrade(state: ReleaseState, helm: Helm, staging: JSON | None) -> None:
    spec = state.spec
    installed = KueueVersion.of(state.working_version)
    if fault := upgrades.skipped_minor_fault(installed, spec.version):
        raise Refused(fault)
    if fault := upgrades.untested_in_staging_fault(installed, spec.version, staging):
        raise Refused(fault)
    if fault := capacity_fault(memory_in_values(state.values), state.cluster.count(WORKLOAD), []):
        raise Refused(f"{fault}.")
    outdated = crds_to_rewrite(state)
    if installed != spec.version and (loss := crd_loss(state, _rendered(helm, state), {*map(name_of, outdated)})):
        raise Refused(f"kueue_chart_version is {spec.version.text!r}, but that chart {loss} Stay on {installed.text}.")
    purpose = f"rewrite Kueue's objects for {spec.version.text}"
    require_permissions(state.cluster, purpose, rewrite_needs(state.cluster, outdated))


def crds_to_rewrite(state: ReleaseState) -> list[JSON]:
    return (
        crds_with_older_versions(state.cluster)
        if state.is_upgrade and state.spec.version.has(Trait.DROPS_V1BETA1)
        else []
    )


def crd_loss(state: ReleaseState, manifest: str, rewritten: Collection[str] = ()) -> str | None:
    """What applying that manifest would do to objects stored under the present release's CRDs.

    The objects of the CRDs in `rewritten` will by then be stored in one version.
    """
    cluster = state.cluster
    offered = _crds_in(manifest)
    present = _crds_in(state.installed.manifest) if state.installed else {}
    for crd in filter(None, concurrently(lambda name: cluster.get(CRD, name), present | offered)):
        name = name_of(crd)
        if name not in offered and _has_objects(cluster, crd):
            return f"lacks the CRD {name}, and its objects would be deleted."
        lost = upgrades.lost_versions(crd, offered[name]) if name in offered else []
        if lost := [each for each in lost if name not in rewritten or each == upgrades.storage_version(crd)]:
            return f"lacks {', '.join(lost)} of the CRD {name}, in which objects may be stored."
    return None


def open_backup(state: ReleaseState, settings: ControllerSettings) -> Backup:
    revision = state.working.number if state.working else 0
    published = state.record.published_queues.published_at if state.record.published_queues else ""
    origin = Origin(state.cluster.identity, f"{published} revision {revision}")
    return Backup(settings.backup_path, origin, settings.deployment)


def save_objects(writer: Writer, backup: Backup) -> None:
    backup.save(writer, [obj for resource in CONFIGURATION for obj in kueue_objects(writer.cluster, resource)])


def read_work(cluster: Cluster) -> WorkBefore:
    return WorkBefore.of(kueue_objects(cluster, WORKLOAD))


def require_unharmed(cluster: Cluster, before: WorkBefore, seconds: float) -> None:
    if not before:
        return
    _wait_until_reconciling(cluster, seconds)
    time.sleep(_FIRST_PASS_SECONDS)
    jobs = (GenericJob.of(JOB, job) for job in cluster.list(JOB, labels={QUEUE_LABEL: True}) if not JOB.ending(job))
    pods = cluster.list(POD, labels={KUEUE_MANAGED_LABEL: True}, fields="status.phase=Running")
    started = {job.uid: str(job) for job in (*jobs, *(GenericJob.of(POD, pod) for pod in pods)) if not job.is_suspended}
    if harm := [*before.harm(started, cluster.list(WORKLOAD))]:
        raise ClusterError(" ".join(harm))


def require_none_abandoned(cluster: Cluster, frameworks: Collection[str]) -> None:
    """Fail if work of a removed integration arrived after the review, while the old controller still took it."""
    recorded = read_cluster_record(cluster).controller
    dropped = [each for each in recorded.integrations if each not in frameworks] if recorded else []
    if dropped and (abandoned := abandoned_work(stream_work(Snapshot(cluster)), dropped)):
        raise ClusterError(f"Work of a removed integration arrived meanwhile: {some_of([*map(str, abandoned)])}.")


def _wait_until_reconciling(cluster: Cluster, seconds: float) -> None:
    """Wait until the new controller leads. Any Pod answers the webhook, but only the leader gives a queue status."""
    writer = Writer(cluster, check_mode=False)
    writer.reconcile(CLUSTER_QUEUE, _PROBE_QUEUE, None, None)
    try:
        writer.reconcile(CLUSTER_QUEUE, _PROBE_QUEUE, None, {"metadata": {"labels": SCRATCH_LABELS}, "spec": {}})
        wait_until(
            "the new controller to take over",
            lambda: activity_obstacle(_PROBE_QUEUE, cluster.get(CLUSTER_QUEUE, _PROBE_QUEUE)),
            seconds,
        )
    finally:
        writer.reconcile(CLUSTER_QUEUE, _PROBE_QUEUE, None, None)


def _rendered(helm: Helm, state: ReleaseState) -> str:
    spec = state.spec
    with values_file(state.values) as values:
        return helm.run(
            "render the chart",
            *("template", RELEASE, spec.chart_ref, "--version", spec.version.text),
            *("--namespace", spec.namespace, "--values", values),
        )


def _crds_in(manifest: str) -> dict[str, list[str]]:
    # Kueue's CRDs are megabytes of YAML, which only the C parser reads in good time.
    loader = getattr(yaml(), "CBaseLoader", yaml().BaseLoader)
    return upgrades.versions_by_crd(yaml().load_all(manifest, loader))


def _has_objects(cluster: Cluster, crd: JSON) -> bool:
    names, version = crd["spec"]["names"], dig(crd, "status", "storedVersions")[-1]
    return cluster.count(Resource(f"{crd['spec']['group']}/{version}", names["kind"], names["plural"], False)) > 0
