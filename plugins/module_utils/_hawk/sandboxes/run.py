"""Install or remove one sandbox of a job."""

from __future__ import annotations

from contextlib import suppress

from ..._base.errors import Refused, some_of
from ..._base.objects import JSON, dig, labels_of, name_of
from ..._base.resources import LOCAL_QUEUE, NAMESPACE
from ..._helm.command import Helm
from ..._helm.release_mark import ReleaseMark, StoredRelease
from ..._helm.releases import read_release
from ..._helm.static_chart import StaticChart
from ..._inventory.shapes import parse_shape
from ..._kube import Cluster, Forbidden, TimedOut, Writer, wait_until
from ..._kueue.kinds import STATEFUL_SET
from ..._kueue.labels import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._kueue.local_queue import LocalQueue
from ..job_names import SANDBOX_CHART
from ..library import VERSION
from ..preflight import require_admissible, require_priority_class
from ..release_changes import note_installed, note_removed, undone_on_failure
from .admission import is_admitted_whole, objects_to_install, read_runner
from .chart import find_sandbox_chart, render_sandbox
from .release import Sandbox, queue_labels_of
from .resources import added_resources
from .rules import INSTANCE_LABEL, SERVICE_LABEL, declared_services, is_service

# Inspect finds its sandboxes by this label on their release.
_RELEASE_LABELS = {"inspectSandbox": "true"}
# An install waits for no Pod, so one that is still pending after this long was killed.
_INSTALL_SECONDS = 20


def install_sandbox(writer: Writer, helm: Helm, sandbox: Sandbox) -> JSON:
    """Install a sandbox unless it is there, with the queue and priority class that the runner Job has now."""
    cluster = writer.cluster
    find_sandbox_chart()
    runner = read_runner(cluster, sandbox)
    earlier = _settled_release(cluster, sandbox)
    if earlier and earlier.is_deployed:
        return _unchanged(cluster, sandbox, earlier)

    rendered, mark = render_sandbox(helm, sandbox), ReleaseMark(sandbox.fingerprint)
    objects = objects_to_install(cluster, sandbox, rendered, runner, mark.attempt)
    services = [obj for obj in objects if is_service(obj)]
    if queue_labels_of(runner):
        # A runner's own service account may not read the queues, and Kueue then has the last word.
        with suppress(Forbidden):
            _require_admissible(cluster, sandbox, services, runner)

    if earlier:
        _uninstall(writer, helm, sandbox, earlier)
    if not writer.check_mode:
        chart = StaticChart(SANDBOX_CHART, VERSION, objects, _RELEASE_LABELS)
        with undone_on_failure(lambda: _withdraw(cluster, helm, sandbox, mark), f"sandbox {sandbox.name}"):
            chart.install(helm, sandbox.name, sandbox.namespace, mark)
    note_installed(writer, objects)
    return _result(sandbox, services) | {"added": added_resources(rendered, services)}


def remove_sandbox(writer: Writer, helm: Helm, sandbox: Sandbox) -> JSON:
    """Uninstall a sandbox. This needs neither the runner Job, nor the optional package, nor the sandbox's values."""
    if release := _read_sandbox_release(writer.cluster, sandbox):
        _require_own_namespace(writer.cluster, sandbox)
        _uninstall(writer, helm, sandbox, release)
    return _result(sandbox, [])


def _read_sandbox_release(cluster: Cluster, sandbox: Sandbox) -> StoredRelease | None:
    release = read_release(cluster, sandbox.name, sandbox.namespace)
    if release and release.chart != SANDBOX_CHART:
        raise Refused(
            f"Helm release {sandbox.name} in namespace {sandbox.namespace} is of the chart {release.chart!r}, and is "
            "not a standard sandbox. Choose another name."
        )
    return release


def _settled_release(cluster: Cluster, sandbox: Sandbox) -> StoredRelease | None:
    def under_way() -> str | None:
        release = _read_sandbox_release(cluster, sandbox)
        return release.status if release and release.is_pending else None

    with suppress(TimedOut):
        wait_until(f"another install of sandbox {sandbox.name}", under_way, _INSTALL_SECONDS)
    return _read_sandbox_release(cluster, sandbox)


def _unchanged(cluster: Cluster, sandbox: Sandbox, release: StoredRelease) -> JSON:
    # Kueue admits a StatefulSet once, so an upgrade in place could run more than was charged.
    if release.fingerprint != sandbox.fingerprint:
        raise Refused(
            f"Sandbox {sandbox.name} exists in namespace {sandbox.namespace} with other values, and a sandbox is "
            "never changed in place. Remove it with state: absent, or choose another name."
        )
    live = cluster.list(STATEFUL_SET, sandbox.namespace, labels={INSTANCE_LABEL: sandbox.name})
    result = _result(sandbox, list(live))
    if lost := sorted(declared_services(sandbox.values) - result["services"].keys()):
        raise Refused(
            f"Sandbox {sandbox.name} has lost the StatefulSet of {some_of(lost)}. "
            "Remove it with state: absent, and install it again."
        )
    return result


def _require_admissible(cluster: Cluster, sandbox: Sandbox, services: list[JSON], runner: JSON) -> None:
    queue_labels = queue_labels_of(runner)
    require_priority_class(cluster, queue_labels[PRIORITY_CLASS_LABEL])
    local_queue = cluster.get(LOCAL_QUEUE, queue_labels[QUEUE_LABEL], sandbox.namespace)
    if local_queue is None:
        raise Refused(
            f"{LOCAL_QUEUE.describe(queue_labels[QUEUE_LABEL], sandbox.namespace)} does not exist, so sandbox "
            f"{sandbox.name} would wait for ever. Delete the job and submit it again."
        )
    shapes = [parse_shape(service, f"Service {labels_of(service)[SERVICE_LABEL]}") for service in services]
    require_admissible(
        cluster,
        shapes,
        "sandboxes",
        LocalQueue.from_json(local_queue).cluster_queue,
        together=is_admitted_whole(runner),
    )


def _require_own_namespace(cluster: Cluster, sandbox: Sandbox) -> None:
    # Credentials that may not read the namespace are a runner's, and reach only that runner's sandboxes.
    with suppress(Forbidden):
        namespace = cluster.get(NAMESPACE, sandbox.namespace)
        if not sandbox.site.owns(namespace, sandbox.job_id):
            raise Refused(
                f"Namespace {sandbox.namespace} does not belong to job {sandbox.job_id} of {sandbox.site.deployment}. "
                "Check job_id, deployment and namespace_prefix."
            )


def _withdraw(cluster: Cluster, helm: Helm, sandbox: Sandbox, mark: ReleaseMark) -> None:
    release = read_release(cluster, sandbox.name, sandbox.namespace)
    if release and release.mark == mark:
        _uninstall(Writer(cluster, check_mode=False), helm, sandbox, release)


def _uninstall(writer: Writer, helm: Helm, sandbox: Sandbox, release: StoredRelease) -> None:
    if not writer.check_mode:
        helm.run(
            f"remove sandbox {sandbox.name}",
            *("uninstall", sandbox.name, "--namespace", sandbox.namespace, "--no-hooks", "--ignore-not-found"),
        )
    note_removed(writer, sandbox.name, sandbox.namespace, release)


def _result(sandbox: Sandbox, stateful_sets: list[JSON]) -> JSON:
    queue_labels = queue_labels_of(dig(stateful_sets[0], "spec", "template", default={})) if stateful_sets else {}
    return {
        "namespace": sandbox.namespace,
        "enrolled": bool(queue_labels),
        "queue": queue_labels.get(QUEUE_LABEL),
        "priority_class": queue_labels.get(PRIORITY_CLASS_LABEL),
        "added": [],
        "services": {labels_of(each).get(SERVICE_LABEL, name_of(each)): name_of(each) for each in stateful_sets},
    }
