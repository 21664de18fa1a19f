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
    release = _unpacked(cluster.get(SECRET, revision.secret, revision.namespace), revision)
    chart = release["chart"]["metadata"]
    return Contents(chart["name"], chart["version"], release.get("config") or {}, release.get("manifest") or "")


def mark_failed(cluster: Cluster, revision: Revision) -> None:
    """Write down what a Helm that has ended could not. It upgrades a failed release, but never a pending one."""
    release = _unpacked(cluster.get(SECRET, revision.secret, revision.namespace), revision)
    release["info"] |= {"status": "failed", "description": "Helm ended before it recorded the outcome"}
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()
    failed = {"metadata": {"labels": {"status": "failed"}}, "data": {"release": packed}}
    cluster.patch(SECRET, revision.secret, revision.namespace, failed)


def _unpacked(secret: JSON | None, revision: Revision) -> JSON:
    stored = dig(secret, "data", "release", default="")
    try:
        release: JSON = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(stored))))
    except (EOFError, OSError, ValueError):
        release = {}
    if not dig(release, "chart", "metadata"):
        raise ClusterError(
            f"Helm's record in {SECRET.describe(revision.secret, revision.namespace)} is gone or damaged. "
            "Run again; if it stays so, look at 'helm history'."
        )
    return release
