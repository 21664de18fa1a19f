"""Tell from the cluster's record whether Kueue's release would change, for credentials that may not read Helm's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..._base.objects import JSON, fingerprint
from ..._base.resources import SECRET, WORKLOAD
from ..._changes.release_state import ReleaseState, release_subject, require_chart_apis
from ..._changes.review.verdict import Review
from ..._changes.switching import sync_all_switches
from ..._inventory.controller.spec import ControllerSpec
from ..._kube import Change, Cluster, Need, Writer
from ..._kube.permissions import is_allowed
from ..._live.kueue_api import read_crd
from ..._records.store import claim, read_cluster_record
from .reviewing import keep_set_by, review_release


def may_read_release(cluster: Cluster, spec: ControllerSpec) -> bool:
    return is_allowed(cluster, Need("list", SECRET, spec.namespace))


def plan_from_record(
    writer: Writer, spec: ControllerSpec, owner: str, review: Review, warn: Callable[[str], None]
) -> JSON:
    """Plan the release from the cluster's record, without reading Helm's Secrets.

    The record has a fingerprint of the values, so it shows that they differ, and not how.
    """
    cluster, version = writer.cluster, spec.version.text
    record = read_cluster_record(cluster)
    is_ours = record.controller and not record.is_external
    state = ReleaseState(cluster, spec, record, [], None if is_ours else read_crd(cluster, WORKLOAD.plural))
    state.require_ours(owner)
    claim(writer, owner, spec.names)
    # What `recover` raised may be in the release already, or only in the Deployment.
    values = (state.values, replace(state, record=replace(record, raised_memory=None)).values)
    wanted = {fingerprint(prefix + version, each) for prefix in ("", "v") for each in values}
    subject, installed = release_subject(spec), record.controller
    if installed is None or installed.fingerprint not in wanted:
        require_chart_apis(cluster, spec)
        review_release(state, review, warn, values_change=True)
        before = {"chart_version": installed.version, "values": "as they are"} if installed else None
        writer.changes.append(Change(subject, before, {"chart_version": version, "values": "the inventory's"}))
    elif state.drift:
        review_release(state, review, warn, values_change=False)
        writer.changes.append(state.drift_change)
    else:
        sync_all_switches(writer)
        keep_set_by(writer, state)
    return {"helm": None}
