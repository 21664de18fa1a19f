"""Rid Kueue's objects of older API versions, before an upgrade to a Kueue that no longer has them.

An object can hold on to one in two ways. It can be stored in it, and could then not be read. And its managedFields
can name it, and then every server-side apply fails, which is how Kueue admits a Workload.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from ..._base.errors import ClusterError
from ..._base.objects import JSON, dig, name_of
from ..._base.resources import CRD, WORKLOAD, Resource
from ..._kube import Cluster, Need, NotFound, Writer, concurrently, needs
from ..._kueue.objects import CONFIGURATION
from ..._live.kueue_api import read_crds
from .rules import lost_versions, storage_version

_KINDS = {kind.plural: kind for kind in (*CONFIGURATION, WORKLOAD)}
_BATCH = 500


def crds_with_older_versions(cluster: Cluster) -> list[JSON]:
    return [crd for crd in read_crds(cluster) if len(crd["spec"]["versions"]) > 1]


def rewrite_needs(cluster: Cluster, crds: list[JSON]) -> list[Need]:
    of_status = needs("patch", CRD.status) if any(map(_may_store_older, crds)) else []
    return [*needs("patch", *filter(cluster.count, map(_kind_of, crds))), *of_status]


def rewrite_objects(writer: Writer, crds: list[JSON]) -> None:
    """Store each object of these CRDs again, in the current API version.

    A CRD forgets its older versions only after all its objects, so the next run finishes a killed one.
    """
    for crd in crds:
        if not writer.check_mode:
            _rewrite_all(writer.cluster, crd)
        writer.reconcile(CRD.status, name_of(crd), None, {"status": {"storedVersions": [storage_version(crd)]}}, crd)


def _rewrite_all(cluster: Cluster, crd: JSON) -> None:
    kind = _kind_of(crd)

    def with_current_managers(obj: JSON | None) -> JSON | None:
        # The entries stay, since Kueue takes an admission back by no longer applying a field that it owns.
        entries = [each | {"apiVersion": kind.api_version} for each in dig(obj, "metadata", "managedFields") or ()]
        return obj and ({"metadata": {"managedFields": entries}} if entries else {})

    def rewrite(obj: JSON) -> None:
        name, namespace, writer = name_of(obj), obj["metadata"].get("namespace"), Writer(cluster, check_mode=False)
        writer.reconcile(kind, name, namespace, with_current_managers, obj)
        if _may_store_older(crd) and not writer.changes:
            # An empty patch changes no field, but the API server stores the object anew if its stored form is older.
            with suppress(NotFound):
                cluster.patch(kind, name, namespace, {})

    objects = cluster.list(kind, metadata_only=True)
    try:
        while batch := [*islice(objects, _BATCH)]:
            concurrently(rewrite, batch)
    except ClusterError as error:
        raise ClusterError(
            f"Kueue was not upgraded, because its {kind.plural} must be rewritten first. {error} "
            "Mend that, and run again."
        ) from None


def _may_store_older(crd: JSON) -> bool:
    return bool(lost_versions(crd, [storage_version(crd)]))


def _kind_of(crd: JSON) -> Resource:
    return _KINDS[crd["spec"]["names"]["plural"]]
