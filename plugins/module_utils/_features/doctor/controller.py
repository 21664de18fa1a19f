"""The doctor's look at Kueue's controller, its settings, its webhooks and its CRDs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._base.errors import some_of
from ..._base.finding import Finding
from ..._base.objects import JSON, dig, is_terminating, name_of, seconds_since
from ..._base.remedies import REINSTALL, RESTORE_CONTROLLER
from ..._base.resources import NAMESPACE, WORKLOAD
from ..._changes.namespace_removal import stalling_api_services
from ..._inventory.controller.compatibility import untested_words
from ..._kueue.causes import Cause
from ..._kueue.chart import WEBHOOK_CONFIGURATIONS, is_for_work
from ..._kueue.cluster_queue import ClusterQueue
from ..._kueue.health import manager_container, version_of
from ..._kueue.pods.placement import selector_matches
from ..._kueue.versions import CONCURRENT_GATE, PODS_READY_WARNING, KueueVersion
from ..._live.controller.configuration import read_kueue_configuration
from ..._live.controller.live_kueue import LiveKueue, gates_in_flags
from ..._live.controller.status import controller_report
from ..._live.controller.visibility import stalled_deletions
from ..._live.kueue_api import read_crds
from ..._live.work.snapshot import Snapshot
from ..._records.namespaces import why_terminating
from ..._records.records import InstalledController
from .rules.bugs import bug_finding

_STORAGE_VERSION = WORKLOAD.api_version.rpartition("/")[2]
_STUCK_SECONDS = 300


def controller_findings(snapshot: Snapshot) -> Iterator[Finding]:
    installed = snapshot.installed
    if installed is None:
        return
    report = controller_report(snapshot.cluster, installed.namespace)
    # Those have a finding of their own.
    of_api_services = {f"{stalled_deletions(service)}." for service in report.get("api_services", ())}
    step = RESTORE_CONTROLLER if snapshot.controller.deployment else REINSTALL
    step = "tell those who run this Kueue" if installed.external else step
    for fault in report["faults"]:
        if fault not in of_api_services:
            is_down = snapshot.controller_fault is not None and fault == report["faults"][0]
            yield Finding(Cause.CONTROLLER_DOWN.published if is_down else "controller", fault, step)
    if installed.external and report.get("api_services"):
        yield Finding.warning(
            "visibility_api",
            "This Kueue has its visibility API, so while it is down no namespace in the cluster finishes deleting.",
            "have those who run this Kueue delete those APIServices, unless something uses them",
        )
    yield from _webhook_findings(snapshot, installed)
    yield from _crd_findings(snapshot)
    yield from _setting_findings(snapshot, installed)


def deletion_findings(snapshot: Snapshot) -> Iterator[Finding]:
    for fault in stalling_api_services(snapshot.cluster):
        yield Finding("api_service_unavailable", fault, "restore that server, or delete the APIService if it is unused")
    stuck = stuck_namespaces(snapshot.namespaces.values())
    if stuck and (first := snapshot.cluster.get(NAMESPACE, stuck[0])):
        what = f"Deleted minutes ago, and still there: {some_of(stuck, 5)}. {why_terminating(first)}."
        yield Finding.warning(
            "namespace_stuck", what, "deal with what holds it; a finalizer goes when its controller is done"
        )


def _webhook_findings(snapshot: Snapshot, installed: InstalledController) -> Iterator[Finding]:
    is_promised = snapshot.record.controller and "outage_blocks_unenrolled_namespaces" not in installed.acknowledged
    too_wide = Finding if is_promised else Finding.warning
    for resource, name in WEBHOOK_CONFIGURATIONS:
        configuration = snapshot.cluster.get(resource, name)
        if configuration is None:
            what = f"{resource.describe(name)} does not exist, so work gets past the queues."
            yield Finding(
                "webhook_missing", what, "apply Kueue's chart again, with helm rollback to its present revision"
            )
        for hook in dig(configuration, "webhooks", default=()):
            if is_for_work(hook) and selector_matches(
                hook.get("namespaceSelector") or {}, {"kubernetes.io/metadata.name": "default"}
            ):
                yield too_wide(
                    "webhook_scope",
                    f"{resource.describe(name)} also covers namespaces that are not enrolled. An outage of Kueue would "
                    "block their work, and a Job there that names a queue stays suspended for ever.",
                    "give each webhook for work the managedJobsNamespaceSelector of Kueue's configuration again",
                )


def _crd_findings(snapshot: Snapshot) -> Iterator[Finding]:
    crds = read_crds(snapshot.cluster)
    if leaving := [name_of(crd) for crd in crds if is_terminating(crd)]:
        what = f"These CRDs are being deleted, and all their objects with them: {some_of(leaving)}."
        yield Finding("crd_terminating", what, f"save the objects, let the work end, then {REINSTALL}")
    if old := [
        name_of(crd) for crd in crds if {*dig(crd, "status", "storedVersions", default=())} - {_STORAGE_VERSION}
    ]:
        what = f"Objects may still be stored in an older version, which a later Kueue cannot read: {some_of(old)}."
        yield Finding.warning(
            "old_stored_version",
            what,
            "write each object once and prune the CRD's status.storedVersions, as a rollout of Kueue 0.20 does",
        )


def _setting_findings(snapshot: Snapshot, installed: InstalledController) -> Iterator[Finding]:
    deployment = snapshot.controller.deployment
    if deployment is None:
        return
    # Those who run someone else's Kueue can upgrade it at any time.
    version = KueueVersion.of(version_of(deployment) if installed.external else installed.version)
    if not version.is_supported:
        step = f"look for a newer release of this collection; until then it is taken to behave as 0.{version.minor}"
        yield Finding.warning("untested_version", untested_words(version), step)
    live = LiveKueue(
        namespace=installed.namespace,
        version=version,
        config=read_kueue_configuration(snapshot.cluster, installed),
        flag_gates=gates_in_flags(manager_container(deployment).get("args", [])),
        webhooks=[],
    )
    yield from setting_findings(live, [*snapshot.queues.values()], is_ours=not installed.external)


def setting_findings(live: LiveKueue, queues: Sequence[ClusterQueue], *, is_ours: bool) -> Iterator[Finding]:
    yield from (bug_finding(live.version, bug, is_ours=is_ours) for bug in live.version.known_bugs if not bug.touches)
    if live.waits_for_pods_ready:
        step = "remove it from kueue_controller_config" if is_ours else "have those who run this Kueue turn it off"
        yield Finding.warning("wait_for_pods_ready", PODS_READY_WARNING, f"{step}, unless that is wanted")
    concurrent = [queue.name for queue in queues if queue.concurrent_admission]
    if concurrent and not live.has_gate(CONCURRENT_GATE):
        yield Finding(
            "concurrent_admission_off",
            f"Kueue ignores the concurrent admission of {some_of(concurrent)}: its gate {CONCURRENT_GATE} is off.",
            REINSTALL if is_ours else "have those who run this Kueue turn that gate on",
        )


def stuck_namespaces(namespaces: Iterable[JSON]) -> list[str]:
    return [
        name_of(each)
        for each in namespaces
        if is_terminating(each) and seconds_since(each["metadata"]["deletionTimestamp"]) > _STUCK_SECONDS
    ]
