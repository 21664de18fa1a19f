"""Let go of the Helm release that the collection installed, so that someone else can look after it.

The cluster's record says first that Kueue is someone else's, and that the hand-over is unfinished. Then the marks go
that would make a later run take the release for its own. Nothing that Kueue or its work depends on is changed.
"""

from __future__ import annotations

from dataclasses import replace

from ..._base.errors import Refused
from ..._base.names import MANAGER
from ..._base.objects import JSON, dig
from ..._base.resources import SECRET
from ..._helm.releases import history, remove_value
from ..._inventory.controller.spec import MARK
from ..._kube import Cluster, Need, Writer, needs
from ..._kueue.chart import DEPLOYMENT_NAME, RELEASE
from ..._kueue.kinds import DEPLOYMENT
from ..._live.controller.status import CONTROLLER_LEASE_NEEDS
from ..._records.store import update_cluster_record


def handover_needs(namespace: str) -> list[Need]:
    return [*needs("list patch", SECRET, DEPLOYMENT, namespace=namespace), *CONTROLLER_LEASE_NEEDS]


def require_not_pending(cluster: Cluster, namespace: str) -> None:
    """Refuse a release that a killed run left pending, since Helm would refuse its new owner's upgrades."""
    revisions = history(cluster, RELEASE, namespace)
    if revisions and revisions[-1].is_pending:
        raise Refused(
            f"The Helm release {namespace}/{RELEASE} is {revisions[-1].status}, so nobody could upgrade it. "
            "Run gatehouse.kueue.rollout once with kueue_controller_external: false, which repairs it."
        )


def finish_handover(writer: Writer, namespace: str) -> None:
    if not writer.check_mode:
        for revision in history(writer.cluster, RELEASE, namespace):
            remove_value(writer.cluster, revision, MARK)
    writer.reconcile(DEPLOYMENT, DEPLOYMENT_NAME, namespace, _without_our_claims)
    if not writer.check_mode:
        update_cluster_record(writer, lambda record: replace(record, handing_over=False))


def _without_our_claims(deployment: JSON | None) -> JSON | None:
    """Disown the fields that `recover` or a drill wrote, over which Helm 4 would report a conflict."""
    claims = dig(deployment, "metadata", "managedFields", default=[])
    others = [claim for claim in claims if claim["manager"] != MANAGER]
    return deployment and ({} if others == claims else {"metadata": {"managedFields": others}})
