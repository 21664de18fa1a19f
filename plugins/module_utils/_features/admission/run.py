"""Switch a deployment's admission on and off, and roll it back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..._base.errors import ClusterError, GatehouseError, Refused, some_of
from ..._base.objects import JSON, is_terminating, labels_of, timestamp
from ..._base.resources import CLUSTER_QUEUE, NAMESPACE
from ..._changes.enrollment.run import Enrollment, enrollment_reads
from ..._changes.enrollment.withdrawal import Withdrawal
from ..._changes.review.empty_variables import unstated_admission, withdrawal_harms
from ..._changes.review.verdict import Review
from ..._changes.switching import (
    SWITCH_OFF_NEEDS,
    SWITCH_ON_NEEDS,
    SwitchWrite,
    label_as_listed,
    switch_roles,
    sync_reads,
    sync_switch,
)
from ..._inventory.namespaces import Standing
from ..._kube import ApiError, Cluster, Read, Writer, require_permissions, wait_until
from ..._kueue.kinds import BATCH_KINDS, DEFAULT_FRAMEWORKS, parse_integrations
from ..._live.controller.configuration import read_live_kueue, require_acknowledged
from ..._live.controller.status import read_controller, require_serving
from ..._live.kueue_api import served_among
from ..._live.proof.run import proof_reads
from ..._live.queues import queue_obstacle
from ..._live.traces import UnknownDeployment, require_trace
from ..._records import toggle
from ..._records.names import DEFAULT_NAME_PREFIX, LISTED_LABEL, ROLE_OF_QUEUE_KEY, QueueNames
from ..._records.namespaces import OlderWork
from ..._records.records import ClusterRecord, DeploymentRecord, InstalledController, queues_to_publish
from ..._records.store import (
    deployment_record_needs,
    is_recorded,
    last_known_record,
    read_cluster_record,
    read_deployment_record,
    update_deployment_record,
)
from ..._records.switch.owners import is_a_job, kind_and_name
from ..._records.switch.reads import governed_namespaces, record_copies, standing_namespaces
from ..._records.switch.rules import Switch
from ..._records.toggle import DeploymentSettings

_QUEUE_SECONDS = 10


def switch_on(
    writer: Writer,
    settings: DeploymentSettings,
    namespaces: Mapping[str, Standing],
    *,
    reason: str,
    resume_ids: Collection[str],
    planned: ClusterRecord | None,
    withdraw_unlisted: bool = False,
    review: Review,
    warn: Callable[[str], None],
) -> tuple[DeploymentRecord, bool]:
    """Enrol the namespaces and switch admission on.

    Returns the record, and whether this call switched it. `planned` stands for an install that is yet to happen.
    """
    cluster, deployment = writer.cluster, settings.deployment
    before = last_known_record(cluster, deployment)
    wanted = toggle.switched_on(settings.laid_over(before), reason, resume_ids, timestamp(cluster.now()))
    installation = planned or read_cluster_record(cluster)
    if deployment == installation.controller_namespace:
        raise Refused(f"kueue_deployment is {deployment!r}, Kueue's own namespace. Choose another name.")

    unlisted = _unlisted(cluster, deployment, namespaces, installation, is_planned=planned is not None)
    leaving = {name: each for name, each in unlisted.items() if each.is_listed and withdraw_unlisted}
    review.note(withdrawal_harms(deployment, namespaces, leaving))
    staying = {name: each for name, each in unlisted.items() if name not in leaving}
    _warn_of_unlisted(deployment, staying, warn)
    namespaces, since = staying | dict(namespaces), toggle.off_since(before)
    enrollment = Enrollment(
        cluster,
        installation,
        deployment,
        namespaces,
        wanted.local_queue,
        since,
        admission_enabled=before.admission_enabled if before else None,
        is_planned=planned is not None,
    )
    withdrawal = Withdrawal(cluster, deployment, leaving)
    enrollment.note_harms(review)
    withdrawal.note_harms(review)
    review.conclude()
    switching = before is None or not before.admission_enabled
    enrols = switching or bool(enrollment.unenrolled)
    if enrols:
        require_acknowledged(cluster, installation)
    if planned is None:
        if enrols:
            require_serving(cluster, installation.controller_namespace, f"switch admission on for {deployment}")
        wait_until("the queues", lambda: queue_obstacle(cluster, installation.queues), _QUEUE_SECONDS)
    if enrols or leaving or wanted != before:
        needed = deployment_record_needs(deployment) + enrollment.enrolment_needs() + withdrawal.needs
        needed += SWITCH_ON_NEEDS if namespaces or leaving else []
        require_permissions(cluster, "switch admission on", needed)

    withdrawal.carry_out(writer, review)
    try:
        if enrols:
            enrollment.enrol(writer, wanted)
        changes = len(writer.changes)
        record = update_deployment_record(
            writer,
            deployment,
            lambda live: toggle.switched_on(settings.laid_over(live), reason, resume_ids, timestamp(cluster.now())),
        )
        # If another run was quicker, the switch is that run's, and a failure of this one must not undo it.
        switching = switching and len(writer.changes) > changes
        if not (enrols and writer.check_mode):
            sync_switch(writer, deployment, record)
        _warn_of_older_work(enrollment.older_work | enrollment.add_late_work(writer) if enrols else {}, warn)
        latest = None if writer.check_mode else read_deployment_record(cluster, deployment)
    except GatehouseError as error:
        # A write that fails may still have taken effect.
        error.details["switched_on"] = switching and not isinstance(error, Refused)
        raise
    if latest and latest.rollback:
        raise toggle.rolled_back(deployment, latest.rollback)
    return record, switching


def switch_on_reads(cluster: Cluster, deployment: str, namespaces: Collection[str]) -> list[Read]:
    """What to prefetch for `switch_on`."""

    def queues() -> None:
        cluster.get_many(CLUSTER_QUEUE, read_cluster_record(cluster).queues.role_of_queue)

    def if_off(read: Read) -> None:
        record = read_deployment_record(cluster, deployment)
        if not (record and record.admission_enabled):
            read()

    return [
        queues,
        partial(if_off, lambda: read_controller(cluster, read_cluster_record(cluster).controller_namespace)),
        partial(if_off, partial(switch_roles, cluster)),
        *sync_reads(cluster, deployment),
        *enrollment_reads(cluster, namespaces),
    ]


def announce_resume(
    writer: Writer, settings: DeploymentSettings, resume_ids: Collection[str]
) -> DeploymentRecord | None:
    """Note in the record that a run is about to lift the rollback.

    From here until the run switches on, a rollback takes a new id, which that run does not have.
    """
    deployment = settings.deployment
    before = last_known_record(writer.cluster, deployment)
    if before is None or toggle.resuming(before, resume_ids) == before:
        return before
    require_permissions(writer.cluster, "switch admission on", deployment_record_needs(deployment))
    return update_deployment_record(writer, deployment, lambda live: toggle.resuming(live or before, resume_ids))


def switch_off_reads(cluster: Cluster, deployment: str, named: Collection[str], *, proves: bool) -> list[Read]:
    """What to prefetch before admission is switched off or kept off. The record's write waits for none of it."""
    if not proves:
        return [partial(is_recorded, cluster, deployment)]
    return [
        *sync_reads(cluster, deployment),
        *proof_reads(cluster, deployment, should_queue=False),
        partial(cluster.get_many, NAMESPACE, named),
    ]


def switch_off(
    writer: Writer, settings: DeploymentSettings, review: Review, *, reason: str, is_asked_for: bool
) -> DeploymentRecord | None:
    """Switch admission off. A deployment that the cluster has never heard of is off already, and gets no record.

    Unless it `is_asked_for`, admission is only kept off, and a deployment that is on is refused.
    """
    cluster, deployment = writer.cluster, settings.deployment
    before = last_known_record(cluster, deployment)
    standing = standing_namespaces(cluster, deployment)
    if before is None and not standing:
        return None
    if before is None or before.admission_enabled:
        if not is_asked_for:
            review.conclude([unstated_admission(deployment)])
            return before
        needed = deployment_record_needs(deployment)
        if standing:
            needed += SWITCH_OFF_NEEDS
        require_permissions(cluster, "switch admission off", needed)
    record = update_deployment_record(
        writer, deployment, lambda live: toggle.switched_off(settings.laid_over(live), reason, timestamp(cluster.now()))
    )
    sync_switch(writer, deployment, record)
    return record


def roll_back(
    writer: Writer,
    settings: DeploymentSettings,
    *,
    reason: str,
    rollback_id: str | None,
    external_submitter_off: bool,
    must_exist: bool = False,
    named: Collection[str] = (),
) -> DeploymentRecord:
    """Switch admission off and keep it off. `named` are the inventory's standing namespaces.

    The record comes first, and permissions are not checked before it: half a rollback is better than none.
    """

    def rolled_back(live: DeploymentRecord | None) -> DeploymentRecord:
        if live is None and must_exist:
            require_trace(writer.cluster, settings.deployment)
        # What the cluster knows outranks an inventory that was put together in a hurry.
        record = live or settings.laid_over(None)
        record = replace(record, external_submitter=record.external_submitter or bool(settings.external_submitter))
        at = timestamp(writer.cluster.now())
        return toggle.after_rollback(record, reason, rollback_id, at, external_submitter_off=external_submitter_off)

    deployment = settings.deployment
    try:
        record = update_deployment_record(writer, deployment, rolled_back)
    except UnknownDeployment:
        raise
    except (ApiError, Refused) as error:
        raise _switched_off_without_record(writer, deployment, rolled_back, error) from None
    try:
        sync_switch(writer, deployment, record, in_a_hurry=True, named=named)
    except (ClusterError, Refused) as error:
        raise ClusterError(
            f"Admission is off for the submissions of {deployment}, but its standing namespaces may still queue new "
            f"work: their switch is unproven. {error} Then run the rollback again."
        ) from None
    return record


def _switched_off_without_record(
    writer: Writer,
    deployment: str,
    rolled_back: Callable[[DeploymentRecord | None], DeploymentRecord],
    error: GatehouseError,
) -> GatehouseError:
    """Throw the switch although the record cannot be written, and return the error that says how far that got."""
    cluster = writer.cluster
    with suppress(GatehouseError):
        record = rolled_back(record_copies(cluster).get(deployment))
        namespaces = governed_namespaces(cluster, deployment)
        write = SwitchWrite(writer, deployment, Switch.following(record, namespaces), in_a_hurry=True)
        write.run()
        label_as_listed(writer, namespaces, is_listed=write.is_listed)
        if namespaces:
            return ClusterError(
                f"The standing namespaces of {deployment} are switched off, but its record could not be written. "
                f"{error} Then run the rollback again."
            )
    return error


def _unlisted(
    cluster: Cluster, deployment: str, listed: Collection[str], installation: ClusterRecord, *, is_planned: bool
) -> dict[str, Standing]:
    """The enrolled namespaces that the inventory does not have. A planned install takes out those whose queue goes."""
    unlisted = {}
    for name, namespace in standing_namespaces(cluster, deployment).items():
        labels = labels_of(namespace)
        role = labels.get(installation.queues.names.role_label)
        goes = is_terminating(namespace) or (is_planned and role not in installation.queues.queue_of_role)
        if role and name not in listed and not goes:
            unlisted[name] = Standing(role, is_listed=LISTED_LABEL in labels)
    return unlisted


def _warn_of_unlisted(deployment: str, names: Collection[str], warn: Callable[[str], None]) -> None:
    if names:
        warn(
            f"{some_of([*names])}: enrolled for {deployment}, but not in kueue_namespaces. Add them there, or take "
            "them out with gatehouse.kueue.enrollment and state: absent."
        )


def _warn_of_older_work(older_work: Mapping[str, OlderWork], warn: Callable[[str], None]) -> None:
    owners = [
        (*kind_and_name(each), place)
        for place, older in older_work.items()
        for each in older.owners
        if not is_a_job(each)
    ]
    if named := [f"{kind} {place}/{name}" for kind, name, place in owners]:
        warn(f"{some_of(named)}: there before admission was on, so its Pods go on running outside the quota.")


def planned_record(cluster: Cluster, plan: JSON) -> ClusterRecord:
    """The record that an install with these settings would leave. Check mode goes by it."""
    names = QueueNames(plan.get("name_prefix", DEFAULT_NAME_PREFIX))
    queues = queues_to_publish(names, plan.get("queues", ROLE_OF_QUEUE_KEY), written=plan.get("manifest_queues"))
    if plan.get("controller_external"):
        live, acknowledged = read_live_kueue(cluster), plan.get("acknowledge_broken_promises", [])
        controller = InstalledController(
            live.namespace, "", 0, "", live.frameworks, external=True, acknowledged=acknowledged
        )
    else:
        kinds = plan.get("integrations") or [
            *DEFAULT_FRAMEWORKS,
            *(each.kind for each in served_among(cluster, BATCH_KINDS)),
        ]
        kinds = [*kinds, *plan.get("gated_job_kinds", ())]
        frameworks = parse_integrations(kinds, "planned_install.integrations")
        controller = InstalledController(plan.get("controller_namespace", ""), "", 0, "", frameworks)
    return ClusterRecord(None, controller, queues)
