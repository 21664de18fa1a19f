"""Switch a deployment's admission on and off, and roll it back."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ..._base.errors import ClusterError, GatehouseError, Refused, some_of
from ..._base.objects import is_terminating, labels_of
from ..._kube import Writer, require_permissions, wait_until
from ..._site import toggle
from ..._site.bypass.run import BYPASS_NEEDS, is_bypassed, set_bypass, standing_namespaces, sync_bypass
from ..._site.controller.status import require_serving
from ..._site.enrollment.installation import Installation
from ..._site.enrollment.run import Enrollment
from ..._site.queues.reads import queue_obstacle
from ..._site.record_store import (
    deployment_record_needs,
    read_cluster_record,
    read_deployment_record,
    update_deployment_record,
)
from ..._site.records import DeploymentRecord
from ..._site.toggle import Description

_QUEUE_SECONDS = 10


def switch_on(
    writer: Writer,
    description: Description,
    roles: dict[str, str],
    *,
    reason: str,
    resume_ids: Collection[str],
    planned: Installation | None,
    warn: Callable[[str], None],
) -> tuple[DeploymentRecord, bool]:
    """Returns the record, and whether this call switched it. `planned` stands for an install that is yet to happen."""
    cluster, deployment = writer.cluster, description.deployment
    before = read_deployment_record(cluster, deployment)
    wanted = toggle.switched_on(description.laid_over(before), reason, resume_ids)
    installation = planned or Installation.of(read_cluster_record(cluster))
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
        installation.require_acknowledged(cluster)
    if planned is None:
        if switching or enrollment.unenrolled:
            require_serving(cluster, installation.controller_namespace, f"switch admission on for {deployment}")
        wait_until("the queues", lambda: queue_obstacle(cluster, installation.destinations), _QUEUE_SECONDS)
    if wanted != before or enrollment.unenrolled:
        # Whoever switches standing namespaces on must be able to roll them back.
        needed = deployment_record_needs(deployment) + enrollment.enrolment_needs()
        require_permissions(cluster, "switch admission on", needed + BYPASS_NEEDS * bool(unlisted or roles))

    try:
        changes_before = len(writer.changes)
        record = update_deployment_record(
            writer, deployment, lambda live: toggle.switched_on(description.laid_over(live), reason, resume_ids)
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


def announce_resume(writer: Writer, description: Description, resume_ids: Collection[str]) -> DeploymentRecord | None:
    """From here until the run switches on, a rollback takes a new id, which that run does not have."""
    deployment = description.deployment
    before = read_deployment_record(writer.cluster, deployment)
    if before is None or toggle.resuming(before, resume_ids) == before:
        return before
    require_permissions(writer.cluster, "switch admission on", deployment_record_needs(deployment))
    return update_deployment_record(writer, deployment, lambda live: toggle.resuming(live or before, resume_ids))


def switch_off(writer: Writer, description: Description, *, reason: str) -> DeploymentRecord | None:
    """A deployment that the cluster has never heard of is off already, and gets no record."""
    cluster, deployment = writer.cluster, description.deployment
    before = read_deployment_record(cluster, deployment)
    standing = [*standing_namespaces(cluster, deployment)]
    if before is None and not standing:
        return None
    if before is None or before.admission_enabled:
        needed = deployment_record_needs(deployment) + BYPASS_NEEDS * bool(standing)
        require_permissions(cluster, "switch admission off", needed)
    record = update_deployment_record(
        writer, deployment, lambda live: toggle.switched_off(description.laid_over(live), reason)
    )
    _follow_record(writer, deployment, standing)
    return record


def roll_back(
    writer: Writer, description: Description, *, reason: str, rollback_id: str | None, external_submitter_off: bool
) -> DeploymentRecord:
    """The record comes first, with no checks before it: half a rollback is better than none."""

    def rolled_back(live: DeploymentRecord | None) -> DeploymentRecord:
        # What the cluster knows outranks an inventory that was put together in a hurry.
        record = live or description.laid_over(None)
        record = replace(record, external_submitter=record.external_submitter or bool(description.external_submitter))
        return toggle.taken_back(record, reason, rollback_id, external_submitter_off=external_submitter_off)

    deployment = description.deployment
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
    writer: Writer, deployment: str, installation: Installation, roles: dict[str, str]
) -> dict[str, str]:
    role_label = installation.destinations.names.role_label
    return {
        name: labels_of(namespace)[role_label]
        for name, namespace in standing_namespaces(writer.cluster, deployment).items()
        if name not in roles and role_label in labels_of(namespace) and not is_terminating(namespace)
    }
