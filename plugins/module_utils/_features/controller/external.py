"""Work under a Kueue that someone else installed. Once it is theirs, its release and Deployment are never written."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from ..._base.names import MANAGER
from ..._base.objects import JSON, fingerprint
from ..._changes.review.ownership import handover_harm
from ..._changes.review.verdict import Review
from ..._changes.switching import sync_all_switches
from ..._hawk.canary.objects import scratch_namespace_labels
from ..._inventory.controller.compatibility import require_supported
from ..._inventory.controller.promises import PROMISES, unacknowledged_message
from ..._inventory.settings import ControllerSettings
from ..._kube import Change, Writer, require_permissions
from ..._kube.permissions import skip_if_forbidden_in_plan
from ..._kueue.chart import RELEASE
from ..._live.controller.configuration import read_live_kueue
from ..._live.controller.status import controller_lease, wait_until_ready
from ..._records.names import QueueNames
from ..._records.records import ClusterRecord, InstalledController
from ..._records.store import read_cluster_record, record_needs, require_owner, update_cluster_record
from .handover import finish_handover, handover_needs, require_not_pending


def adopt_controller(
    writer: Writer, settings: ControllerSettings, review: Review, warn: Callable[[str], None], *, runs_canary: bool
) -> JSON:
    """Record that Kueue as the cluster's own, and report the promises that it breaks.

    A Kueue that the collection installed is handed over first.
    """
    cluster, owner = writer.cluster, settings.deployment
    names, acknowledged = QueueNames(settings.name_prefix), settings.acknowledge_broken_promises
    live = read_live_kueue(cluster)
    require_supported(live.version, settings, warn)
    if runs_canary:
        scratch_namespace_labels(live, names)
    controller = InstalledController(
        namespace=live.namespace,
        version=live.version.text,
        revision=0,
        fingerprint=fingerprint(live.version.text, live.config, live.flag_gates),
        integrations=live.frameworks,
        external=True,
        acknowledged=sorted(acknowledged),
    )

    release = f"the Helm release {live.namespace}/{RELEASE}"

    def adopted(record: ClusterRecord) -> ClusterRecord:
        require_owner(record, owner, names)
        if record.controller and not record.controller.external:
            review.conclude([handover_harm(release)])
            record = replace(record, handing_over=True, raised_memory=None)
        return replace(record, owner=owner, controller=controller)

    record = read_cluster_record(cluster)
    wanted = adopted(record)
    if wanted.handing_over:
        require_permissions(cluster, "hand Kueue over", [*handover_needs(live.namespace), *record_needs("cluster")])
        with skip_if_forbidden_in_plan(cluster, "whether Kueue's release is pending", warn):
            require_not_pending(cluster, live.namespace)
    elif wanted != record:
        require_permissions(cluster, "record the cluster's Kueue", record_needs("cluster"))
    if not writer.check_mode:
        wait_until_ready(cluster, live.namespace, settings.controller_timeout)
    # The Lease keeps a rollout from upgrading the release while it is let go.
    lease, takes_turn = controller_lease(cluster, settings.controller_lease_seconds), wanted.handing_over
    wait = settings.controller_timeout + settings.controller_lease_seconds
    with lease.acquired(wait) if takes_turn and not writer.check_mode else nullcontext():
        if update_cluster_record(writer, adopted).handing_over:
            finish_handover(writer, live.namespace)
            writer.changes.append(Change(release, {"managed_by": MANAGER}, {"managed_by": "someone else"}))
    if wanted.handing_over and record.raised_memory:
        warn(f"Tell Kueue's new owner that its memory limit of {record.raised_memory.limit} may not be in its values.")
    # Its owners may have replaced the webhooks since a deployment was switched off.
    sync_all_switches(writer)

    broken = live.broken_promises(names)
    if unacknowledged := [name for name in broken if name not in acknowledged]:
        warn(f"Enrollment is refused for now. {unacknowledged_message(unacknowledged)}")
    return {"helm": None, "broken_promises": {name: PROMISES[name] for name in broken}}
