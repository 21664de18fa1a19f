"""All the releases in a namespace, from metadata alone. `helm list` loads them whole, and stops at 256."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime

from .._json import JSON
from .._kube.cluster import Cluster
from .._kube.resources import SECRET
from .._model.objects import labels_of, name_of
from .releases import Revision


@dataclass(frozen=True)
class IndexEntry:
    revision: Revision
    changed_at: datetime


def newest_revisions(cluster: Cluster, namespace: str, only: str | None = None) -> dict[str, IndexEntry]:
    """By the name of the release."""
    wanted: dict[str, str | bool] = {"owner": "helm", "name": only or True, "version": True, "status": True}
    records = cluster.list(SECRET, namespace, labels=wanted, metadata_only=True)
    entries = [(labels_of(record)["name"], _entry(record, namespace)) for record in records]
    return dict(sorted(entries, key=lambda pair: (pair[0], pair[1].revision.number)))


def _entry(record: JSON, namespace: str) -> IndexEntry:
    labels = labels_of(record)
    modified = labels.get("modifiedAt", "")
    return IndexEntry(
        Revision(int(labels["version"]), labels["status"], name_of(record), namespace),
        datetime.fromtimestamp(int(modified), UTC)
        if modified.isdecimal()
        else datetime.fromisoformat(record["metadata"]["creationTimestamp"]),
    )
