"""Switch a deployment's admission on and off, and roll it back."""

from collections.abc import Callable, Collection
from dataclasses import replace

from ..._base.errors import ClusterError, GatehouseError, Refused, some_of
from ..._base.objects import JSON, is_terminating, labels_of
from ..._kube import Cluster, Writer, require_permissions, wait_until
from ..._kueue.kinds import DEFAULT_FRAMEWORKS, parse_integrations
from ..._site import toggle
from ..._site.bypass.run import BYPASS_NEEDS, is_bypassed, set_bypass, standing_namespaces, sync_bypass
from ..._site.controller.configuration import read_live_kueue, require_acknowledged
from ..._site.controller.status import require_serving
from ..._site.enrollment.run import Enrollment
from ..._site.names import DEFAULT_NAME_PREFIX, QueueNames
from ..._site.queues.reads import queue_obstacle
from ..._site.record_store import (
    deployment_record_needs,
    read_cluster_record,
    read_deployment_record,
    update_deployment_record,
)
from ..._site.records import ClusterRecord, DeploymentRecord, InstalledController, queues_to_publish
from ..._site.toggle import DeploymentSettings

_QUEUE_SECONDS = 10


def switch_on(
    writer: Writer,
    settings: DeploymentSettings,
    roles: dict[str, str],
    *,
    reason: str,
    resume_ids: Collection[str],
    planned: ClusterRecord | None,
    warn: Callable[[str], None],
) -> tuple[DeploymentRecord, bool]:
    """Returns the record, and whether this call switched it. `planned` stands for an install that is yet to happen."""
    cluster, deployment = writer.cluster, settings.deployment
    before = read_deployment_record(cluster, deployment)
    wanted = toggle.switched_on(settings.laid_over(before), reason, resume_ids)
    installation = planned or read_cluster_record(cluster)
    if deployment == installation.controller_namespace:
        raise Refused(f"kueue_deployment is {deployment!r}, Kueue's own namespace. Choose another name.")

    unlisted = _unlisted_roles(writer, deployment, installation, roles)
    if unlisted:
        warn(
            f"{some_of([*unlisted])}: enrolled for {deployment}, but not in kueue_namespaces. Add them there, or take "
            "them out with gatehouse.kueue.enrollment and state: absent."
        )
    enrollment = Enrollment(cluster, installation, deployment, unlisted | roles, wanted.local_queue)
    enrollment.require_harmless()
    switching = before is None or not before.admission_enabled
    if switching or enrollment.unenrolled:
        require_acknowledged(cluster, installation)
    if planned is None:
        if switching or enrollment.unenrolled:
            require_serving(cluster, installation.controller_namespace, f"switch admission on for {deployment}")
        wait_until("the queues", lambda: queue_obstacle(cluster, installation.queues), _QUEUE_SECONDS)
    if wanted != before or enrollment.unenrolled:
        # Whoever switches standing namespaces on must be able to roll them back.
        needed = deployment_record_needs(deployment) + enrollment.enrolment_needs()
        require_permissions(cluster, "switch admission on", needed + BYPASS_NEEDS * bool(unlisted or roles))

    try:
        changes_before = len(writer.changes)
        record = update_deployment_record(
            writer, deployment, lambda live: toggle.switched_on(settings.laid_over(live), reason, resume_ids)
        )
        # If another run was quicker, the switch is that run's, and a failure of this one must not undo it.
        switching &= len(writer.changes) > changes_before
        enrollment.enrol(writer)
        _follow_record(writer, deployment, [])
        latest = None if writer.check_mode else read_deployment_record(cluster, deployment)
    except GatehouseError as error:
        # A write that fails may still have taken effect.
        error.details["switched_on"] = switching and "rollback_id" not in error.details
        raise
    if latest and latest.rollback:
        raise toggle.rolled_back(deployment, latest.rollback)
    return record, switching


def announce_resume(
    writer: Writer, settings: DeploymentSettings, resume_ids: Collection[str]
) -> DeploymentRecord | None:
    """From here until the run switches on, a rollback takes a new id, which that run does not have."""
    deployment = settings.deployment
    before = read_deployment_record(writer.cluster, deployment)
    if before is None or toggle.resuming(before, resume_ids) == before:
        return before
    require_permissions(writer.cluster, "switch admission on", deployment_record_needs(deployment))
    return update_deployment_record(writer, deployment, lambda live: toggle.resuming(live or before, resume_ids))


def switch_off(writer: Writer, settings: DeploymentSettings, *, reason: str) -> DeploymentRecord | None:
    """A deployment that the cluster has never heard of is off already, and gets no record."""
    cluster, deployment = writer.cluster, settings.deployment
    before = read_deployment_record(cluster, deployment)
    standing = [*standing_namespaces(cluster, deployment)]
    if before is None and not standing:
        return None
    if before is None or before.admission_enabled:
        needed = deployment_record_needs(deployment) + BYPASS_NEEDS * bool(standing)
        require_permissions(cluster, "switch admission off", needed)
    record = update_deployment_record(
        writer, deployment, lambda live: toggle.switched_off(settings.laid_over(live), reason)
    )
    _follow_record(writer, deployment, standing)
    return record


def roll_back(
    writer: Writer,
    settings: DeploymentSettings,
    *,
    reason: str,
    rollback_id: str | None,
    external_submitter_off: bool,
) -> DeploymentRecord:
    """The record comes first, with no checks before it: half a rollback is better than none."""

    def rolled_back(live: DeploymentRecord | None) -> DeploymentRecord:
        # What the cluster knows outranks an inventory that was put together in a hurry.
        record = live or settings.laid_over(None)
        record = replace(record, external_submitter=record.external_submitter or bool(settings.external_submitter))
        return toggle.after_rollback(record, reason, rollback_id, external_submitter_off=external_submitter_off)

    deployment = settings.deployment
    record = update_deployment_record(writer, deployment, rolled_back)
    try:
        _follow_record(writer, deployment, [*standing_namespaces(writer.cluster, deployment)])
    except ClusterError as error:
        raise ClusterError(
            f"Admission is off for the submissions of {deployment}, but its standing namespaces still queue new "
            f"work. {error} Then run the rollback again."
        ) from None
    return record


def _follow_record(writer: Writer, deployment: str, to_bypass: list[str]) -> None:
    if writer.check_mode:
        set_bypass(writer, deployment, to_bypass)
    elif to_bypass or is_bypassed(writer.cluster, deployment) or standing_namespaces(writer.cluster, deployment):
        sync_bypass(writer, deployment)


def _unlisted_roles(
    writer: Writer, deployment: str, installation: ClusterRecord, roles: dict[str, str]
) -> dict[str, str]:
    role_label = installation.queues.names.role_label
    return {
        name: labels_of(namespace)[role_label]
        for name, namespace in standing_namespaces(writer.cluster, deployment).items()
        if name not in roles and role_label in labels_of(namespace) and not is_terminating(namespace)
    }


def planned_record(cluster: Cluster, plan: JSON) -> ClusterRecord:
    """The record that an install with these settings would leave. Check mode goes by it."""
    queues = queues_to_publish(QueueNames(plan.get("name_prefix", DEFAULT_NAME_PREFIX)), plan.get("queues", ()))
    if plan.get("controller_external"):
        live, acknowledged = read_live_kueue(cluster), plan.get("acknowledge_broken_promises", [])
        controller = InstalledController(live.namespace, "", 0, "", live.frameworks, True, acknowledged)
    else:
        kinds = [*plan.get("integrations", DEFAULT_FRAMEWORKS), *plan.get("gated_job_kinds", ())]
        frameworks = parse_integrations(kinds, "planned_install.integrations")
        controller = InstalledController(plan.get("controller_namespace", ""), "", 0, "", frameworks)
    return ClusterRecord(None, controller, queues)
