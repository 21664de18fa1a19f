"""One deployment owns a cluster. The claim is stored there, so that --limit cannot hide a rival."""

from __future__ import annotations

from dataclasses import replace

from .._errors import Refused
from .._kube.reconcile import Writer
from .._model.names import QueueNames
from .._model.records import ClusterRecord
from .._model.rollout.fleet import second_owner_fault
from .records import update_cluster_record


def require_recorded_owner(record: ClusterRecord, deployment: str) -> None:
    if record.owner not in (None, deployment):
        raise Refused(second_owner_fault(deployment, str(record.owner)), owner=record.owner)


def require_owner(record: ClusterRecord, deployment: str, names: QueueNames) -> None:
    require_recorded_owner(record, deployment)
    if record.destinations and record.destinations.name_prefix != names.prefix:
        raise Refused(
            f"kueue_name_prefix is {names.prefix!r}, but this cluster's queues use "
            f"{record.destinations.name_prefix!r}. A new prefix would strand all enrolled work. Set it back."
        )


def claim(writer: Writer, deployment: str, names: QueueNames) -> None:
    def claimed(record: ClusterRecord) -> ClusterRecord:
        require_owner(record, deployment, names)
        return replace(record, owner=deployment)

    update_cluster_record(writer, claimed)
