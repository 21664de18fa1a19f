"""Read Helm's own records of a release. `helm list` hides pending ones, and costs a process."""

from __future__ import annotations

import base64
import gzip
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from .._base.errors import ClusterError
from .._base.objects import JSON, dig, labels_of, name_of, namespace_of
from .._base.resources import SECRET
from .._kube import Cluster
from .release_mark import ReleaseMark, StoredRelease


@dataclass(frozen=True)
class Revision:
    """One revision of a Helm release, as the labels of its Secret describe it."""

    number: int
    status: str
    secret: str
    namespace: str
    changed_at: datetime

    @classmethod
    def of(cls, secret: JSON) -> Self:
        labels = labels_of(secret)
        modified = labels.get("modifiedAt", "")
        created = datetime.fromisoformat(secret["metadata"]["creationTimestamp"])
        changed_at = datetime.fromtimestamp(int(modified), UTC) if modified.isdecimal() else created
        return cls(int(labels["version"]), labels["status"], name_of(secret), namespace_of(secret), changed_at)

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending")


@dataclass(frozen=True)
class ReleaseContents:
    """What one revision installed: its chart, the values given, and the rendered objects."""

    chart_name: str
    chart_version: str
    values: JSON
    manifest: str
    is_server_side: bool
    """Whether Helm 4 applied it with server-side apply."""


class RevisionGone(ClusterError):
    """Someone has removed the revision since it was listed."""


def history(cluster: Cluster, release: str, namespace: str) -> list[Revision]:
    """The release's revisions, oldest first."""
    secrets = cluster.list(SECRET, namespace, labels={"owner": "helm", "name": release}, metadata_only=True)
    return sorted(map(Revision.of, secrets), key=lambda revision: revision.number)


def contents(cluster: Cluster, revision: Revision) -> ReleaseContents:
    release = _unpacked(cluster.get(SECRET, revision.secret, revision.namespace), revision)
    chart = release["chart"]["metadata"]
    values, manifest = release.get("config") or {}, release.get("manifest") or ""
    return ReleaseContents(chart["name"], chart["version"], values, manifest, release.get("apply_method") == "ssa")


def kinds_in(manifest: str) -> set[str]:
    """The kinds of object in a manifest or a template, without parsing what can be megabytes of YAML."""
    return {*re.findall(r"\nkind: *(\w+)", f"\n{manifest}")}


def read_release(cluster: Cluster, release: str, namespace: str) -> StoredRelease | None:
    """The newest revision. If that is removed meanwhile, as by a resume, what is there then."""
    while revisions := history(cluster, release, namespace):
        with suppress(RevisionGone):
            stored = contents(cluster, revisions[-1])
            mark = ReleaseMark.in_values(stored.values, release)
            return StoredRelease(stored.chart_name, revisions[-1].status, mark, stored.manifest)
    return None


def mark_failed(cluster: Cluster, revision: Revision) -> None:
    """Mark a revision that a dead Helm left pending as failed. Helm upgrades a failed release, never a pending one."""
    release = _unpacked(cluster.get(SECRET, revision.secret, revision.namespace), revision)
    release["info"] |= {"status": "failed", "description": "Helm ended before it recorded the outcome"}
    failed = {"metadata": {"labels": {"status": "failed"}}, "data": {"release": _packed(release)}}
    cluster.patch(SECRET, revision.secret, revision.namespace, failed)


def remove_value(cluster: Cluster, revision: Revision, key: str) -> None:
    """Take a value that the chart ignores out of a revision's record. Nothing is applied."""
    release = _unpacked(cluster.get(SECRET, revision.secret, revision.namespace), revision)
    if key in (release.get("config") or {}):
        del release["config"][key]
        cluster.patch(SECRET, revision.secret, revision.namespace, {"data": {"release": _packed(release)}})


def _packed(release: JSON) -> str:
    return base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()


def _unpacked(secret: JSON | None, revision: Revision) -> JSON:
    subject = f"Helm's record in {SECRET.describe(revision.secret, revision.namespace)}"
    if secret is None:
        raise RevisionGone(f"{subject} was removed meanwhile. Run again.")
    stored = dig(secret, "data", "release", default="")
    try:
        release: JSON = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(stored))))
    except (EOFError, OSError, ValueError):
        release = {}
    if not dig(release, "chart", "metadata"):
        raise ClusterError(f"{subject} is damaged. Look at 'helm history'.")
    return release


def newest_revisions(cluster: Cluster, namespace: str, only: str | None = None) -> dict[str, Revision]:
    """The newest revision of each release in the namespace, by the release's name."""
    wanted: dict[str, str | bool] = {"owner": "helm", "name": only or True, "version": True, "status": True}
    records = cluster.list(SECRET, namespace, labels=wanted, metadata_only=True)
    entries = [(labels_of(record)["name"], Revision.of(record)) for record in records]
    return dict(sorted(entries, key=lambda pair: (pair[0], pair[1].number)))
