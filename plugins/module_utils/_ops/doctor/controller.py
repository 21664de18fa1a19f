"""The doctor's look at Kueue's controller, its webhooks and its CRDs."""

from __future__ import annotations

from collections.abc import Iterator

from ..._errors import some_of
from ..._json import dig
from ..._kube.resources import NAMESPACE, WORKLOAD
from ..._model.admission.bypass import is_for_work
from ..._model.controller.spec import PODS_READY_WARNING
from ..._model.controller.version import KueueVersion
from ..._model.doctor.checkup import Caution
from ..._model.incidents.findings import REINSTALL, RESTORE_CONTROLLER, Finding
from ..._model.jobs.footprint import why_terminating
from ..._model.objects import is_terminating, name_of
from ..._model.pods.placement import selector_requirements
from ..._model.records import InstalledController
from ..._model.status.queued_work import seconds_since
from ..admission.bypass import WEBHOOK_CONFIGURATIONS
from ..controller.crds import read_crds
from ..controller.status import controller_report, read_controller, stalled_deletions
from ..jobs.removal import stalling_api_services
from ..queues.budget_reads import read_kueue_configuration
from ..status.facts import ClusterFacts

_STUCK_SECONDS = 300
_STORAGE_VERSION = WORKLOAD.api_version.rpartition("/")[2]


def controller_findings(facts: ClusterFacts) -> Iterator[Finding]:
    installed = facts.record.controller
    if installed is None:
        return
    report = controller_report(facts.cluster, installed.namespace)
    # Those have a finding of their own.
    of_api_services = {f"{stalled_deletions(service)}." for service in report.get("api_services", ())}
    for fault in report["faults"]:
        if fault not in of_api_services:
            is_down = facts.controller_fault is not None and fault == report["faults"][0]
            yield Finding("controller_down" if is_down else "controller", fault, RESTORE_CONTROLLER)
    yield from _webhook_findings(facts, installed)
    yield from _crd_findings(facts)
    yield from _version_findings(facts, installed)


def deletion_findings(facts: ClusterFacts) -> Iterator[Finding]:
    for fault in stalling_api_services(facts.cluster):
        yield Finding("api_service_unavailable", fault, "restore that server, or delete the APIService if it is unused")
    stuck = [
        name
        for name, namespace in facts.namespaces.items()
        if is_terminating(namespace) and seconds_since(namespace["metadata"]["deletionTimestamp"]) > _STUCK_SECONDS
    ]
    if stuck and (first := facts.cluster.get(NAMESPACE, stuck[0])):
        what = f"Deleted minutes ago, and still there: {some_of(stuck, 5)}. {why_terminating(first)}."
        yield Caution("namespace_stuck", what, "deal with what holds it; a finalizer goes when its controller is done")


def _webhook_findings(facts: ClusterFacts, installed: InstalledController) -> Iterator[Finding]:
    too_wide = Caution if "outage_blocks_unenrolled_namespaces" in installed.acknowledged else Finding
    for resource, name in WEBHOOK_CONFIGURATIONS:
        configuration = facts.cluster.get(resource, name)
        if configuration is None:
            what = f"{resource.describe(name)} does not exist, so work gets past the queues."
            yield Finding(
                "webhook_missing", what, "apply Kueue's chart again, with helm rollback to its present revision"
            )
        for hook in dig(configuration, "webhooks", default=()):
            if not is_for_work(hook):
                continue
            selector = selector_requirements(hook.get("namespaceSelector") or {}) or ()
            if all(each.allows("default" if each.key == "kubernetes.io/metadata.name" else None) for each in selector):
                yield too_wide(
                    "webhook_scope",
                    f"{resource.describe(name)} also covers namespaces that are not enrolled. An outage of Kueue would "
                    "block their work, and a Job there that names a queue stays suspended for ever.",
                    "give each webhook for work the managedJobsNamespaceSelector of Kueue's configuration again",
                )


def _crd_findings(facts: ClusterFacts) -> Iterator[Finding]:
    crds = read_crds(facts.cluster)
    if leaving := [name_of(crd) for crd in crds if is_terminating(crd)]:
        what = f"These CRDs are being deleted, and all their objects with them: {some_of(leaving)}."
        yield Finding("crd_terminating", what, f"save the objects, let the work end, then {REINSTALL}")
    if old := [
        name_of(crd) for crd in crds if {*dig(crd, "status", "storedVersions", default=())} - {_STORAGE_VERSION}
    ]:
        what = f"Objects may still be stored in an older version, which a later Kueue cannot read: {some_of(old)}."
        yield Caution("old_stored_version", what, "write each object once, then prune the CRD's status.storedVersions")


def _version_findings(facts: ClusterFacts, installed: InstalledController) -> Iterator[Finding]:
    version = KueueVersion.parse(installed.version, "The installed version")
    if (version.minor, version.patch) == (19, 0):
        what = "Kueue 0.19.0 can keep a namespace from being deleted, with 'workload owner not found'."
        yield Caution("known_bug", what, "set kueue_chart_version to 0.19.1 or newer")
    containers = dig(
        read_controller(facts.cluster, installed.namespace).deployment, "spec", "template", "spec", "containers"
    )
    is_disabled = any(
        "DisableWaitForPodsReady=true" in word for each in containers or () for word in each.get("args", ())
    )
    is_configured = "waitForPodsReady" in read_kueue_configuration(facts.cluster, installed)
    if containers and not is_disabled and (is_configured or version.waits_for_pods_ready_by_default):
        yield Caution(
            "wait_for_pods_ready", PODS_READY_WARNING, "remove it from kueue_controller_config, unless that is wanted"
        )
