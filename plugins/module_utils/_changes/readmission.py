"""Approve the start of a gated job, which is safe once the Pods of its earlier run have gone."""

from __future__ import annotations

from collections.abc import Collection

from .._base.objects import JSON, is_terminating, name_of, now
from .._kube import Cluster
from .._kueue.kinds import POD, JobKind


def remaining_pods(cluster: Cluster, kind: JobKind, name: str, namespace: str) -> list[str]:
    """The Pods that stand in the way of a new run. One that has ended is only kept for its logs."""
    pods = cluster.list(POD, namespace, labels={str(kind.pod_label): name})
    return sorted(name_of(pod) for pod in pods if is_terminating(pod) or not POD.ending(pod))


def approval(workload: JSON, checks: Collection[str]) -> JSON:
    """The Workload's status with those checks Ready. The list is written whole, so the others are repeated."""
    ready = {"state": "Ready", "message": "No Pod of an earlier run remains", "lastTransitionTime": now()}
    states = [
        check | ready if check["name"] in checks and check["state"] == "Pending" else check
        for check in workload["status"]["admissionChecks"]
    ]
    return {"status": {"admissionChecks": states}}
