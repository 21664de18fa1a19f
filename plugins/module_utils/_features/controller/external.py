"""Work under a Kueue that someone else installed. Its release and its Deployment are never written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..._base.errors import Refused
from ..._base.objects import JSON, fingerprint
from ..._changes.switching import sync_all_switches
from ..._inventory.controller.compatibility import require_supported
from ..._inventory.controller.promises import PROMISES, unacknowledged_message
from ..._inventory.settings import ControllerSettings
from ..._kube import Writer, require_permissions
from ..._live.controller.configuration import read_live_kueue
from ..._live.controller.status import wait_until_ready
from ..._records.names import QueueNames
from ..._records.records import ClusterRecord, InstalledController
from ..._records.store import read_cluster_record, record_needs, require_owner, update_cluster_record


def adopt_controller(writer: Writer, settings: ControllerSettings, warn: Callable[[str], None]) -> JSON:
    """Record that Kueue as the cluster's own, and report the promises that it breaks."""
    cluster, owner = writer.cluster, settings.deployment
    names, acknowledged = QueueNames(settings.name_prefix), settings.acknowledge_broken_promises
    live = read_live_kueue(cluster)
    require_supported(live.version, settings, warn)
    controller = InstalledController(
        namespace=live.namespace,
        version=live.version.text,
        revision=0,
        fingerprint=fingerprint(live.version.text, live.config, live.flag_gates),
        integrations=live.frameworks,
        external=True,
        acknowledged=sorted(acknowledged),
    )

    def adopted(record: ClusterRecord) -> ClusterRecord:
        require_owner(record, owner, names)
        if record.controller and not record.controller.external:
            raise Refused(
                "kueue_controller_external is true, but this collection installed that Kueue. Set it to false."
            )
        return replace(record, owner=owner, controller=controller)

    record = read_cluster_record(cluster)
    if adopted(record) != record:
        require_permissions(cluster, "record the cluster's Kueue", record_needs("cluster"))
    if not writer.check_mode:
        wait_until_ready(cluster, live.namespace, settings.controller_timeout)
    update_cluster_record(writer, adopted)
    # Its owners may have replaced the webhooks since a deployment was switched off.
    sync_all_switches(writer)

    broken = live.broken_promises(names)
    if unacknowledged := [name for name in broken if name not in acknowledged]:
        warn(f"Enrollment is refused for now. {unacknowledged_message(unacknowledged)}")
    return {"helm": None, "broken_promises": {name: PROMISES[name] for name in broken}}
