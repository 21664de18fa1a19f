"""Rewrite Kueue's objects in their CRDs' present storage version, before a Kueue that cannot read older ones."""

from contextlib import suppress
from itertools import islice

from ..._base.errors import ClusterError
from ..._base.objects import JSON, name_of
from ..._base.resources import CRD, WORKLOAD, Resource
from ..._kube import Cluster, Need, NotFound, Writer, concurrently, needs
from ..._kueue.objects import CONFIGURATION
from ..._site.kueue_api import read_crds
from .rules import lost_versions, storage_version

_KINDS = {kind.plural: kind for kind in (*CONFIGURATION, WORKLOAD)}
_BATCH = 500


def outdated_crds(cluster: Cluster) -> list[JSON]:
    """Kueue's CRDs whose objects may be stored in an older version."""
    return [crd for crd in read_crds(cluster) if lost_versions(crd, [storage_version(crd)])]


def rewrite_needs(crds: list[JSON]) -> list[Need]:
    return [*needs("list patch", *map(_kind_of, crds)), *needs("patch", CRD.status)] if crds else []


def rewrite_stored_objects(writer: Writer, crds: list[JSON]) -> None:
    """A CRD forgets its older versions only after all its objects, so the next run finishes a killed one."""
    for crd in crds:
        if not writer.check_mode:
            _rewrite_all(writer.cluster, _kind_of(crd))
        writer.reconcile(CRD.status, name_of(crd), None, {"status": {"storedVersions": [storage_version(crd)]}}, crd)


def _rewrite_all(cluster: Cluster, kind: Resource) -> None:
    def rewrite(obj: JSON) -> None:
        # An empty patch changes no field, but the API server stores the object anew if its stored form is older.
        with suppress(NotFound):
            cluster.patch(kind, name_of(obj), obj["metadata"].get("namespace"), {})

    objects = cluster.list(kind, metadata_only=True)
    try:
        while batch := [*islice(objects, _BATCH)]:
            concurrently(rewrite, batch)
    except ClusterError as error:
        raise ClusterError(
            f"Kueue was not upgraded, because its stored {kind.plural} must be rewritten first. {error} "
            "Mend that, and run again."
        ) from None


def _kind_of(crd: JSON) -> Resource:
    return _KINDS[crd["spec"]["names"]["plural"]]
