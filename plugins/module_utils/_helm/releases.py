"""Read Helm's own records of a release. `helm list` hides pending ones, and costs a process."""

from __future__ import annotations

import base64
import gzip
import json
from dataclasses import dataclass

from .._errors import ClusterError
from .._json import JSON, dig
from .._kube.cluster import Cluster
from .._kube.resources import SECRET
from .._model.objects import labels_of, name_of


@dataclass(frozen=True)
class Revision:
    number: int
    status: str
    secret: str
    namespace: str

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending")


@dataclass(frozen=True)
class Contents:
    chart_name: str
    chart_version: str
    values: JSON
    manifest: str


def history(cluster: Cluster, release: str, namespace: str) -> list[Revision]:
    """The release's revisions, oldest first."""
    secrets = cluster.list(SECRET, namespace, labels={"owner": "helm", "name": release}, metadata_only=True)
    revisions = [Revision(int(labels_of(s)["version"]), labels_of(s)["status"], name_of(s), namespace) for s in secrets]
    return sorted(revisions, key=lambda revision: revision.number)


def contents(cluster: Cluster, revision: Revision) -> Contents:
    stored = dig(cluster.get(SECRET, revision.secret, revision.namespace), "data", "release", default="")
    try:
        release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(stored))))
        chart = release["chart"]["metadata"]
    except (EOFError, KeyError, OSError, ValueError):
        raise ClusterError(
            f"Helm's record in {SECRET.describe(revision.secret, revision.namespace)} is gone or damaged. "
            "Run again; if it stays so, look at 'helm history'."
        ) from None
    return Contents(chart["name"], chart["version"], release.get("config") or {}, release.get("manifest") or "")
