"""The step that takes a service out of Kueue and keeps it."""

from __future__ import annotations

import json

from ..._base import remedies
from ..._base.resources import DAEMON_SET, REPLICA_SET
from ..._kueue.kinds import DEPLOYMENT, STATEFUL_SET
from ..._kueue.labels import JOB_UID_LABEL, KUEUE_MANAGED_LABEL, QUEUE_LABEL, SUSPENDING_PARENT_ANNOTATION
from .work import Work

RELEASABLE = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET)
TAKE_OUT = "while admission is off, take it out of Kueue, which replaces its Pods"
_UNMARKED_PODS = {
    "labels": {QUEUE_LABEL: None, KUEUE_MANAGED_LABEL: None},
    "annotations": {SUSPENDING_PARENT_ANNOTATION: None},
}
_UNMARKED = {"metadata": {"labels": {QUEUE_LABEL: None}}, "spec": {"template": {"metadata": _UNMARKED_PODS}}}


def way_out_of_kueue(service: Work) -> str | None:
    """The command that takes a service out of Kueue, or None if only deleting it does."""
    job, (kind, name) = service.job, service.job.source
    if not service.namespace.is_standing:
        return None
    if kind == REPLICA_SET.kind:
        return remedies.kubectl("delete", job.kind, job.name, job.namespace)
    if kind not in (each.kind for each in RELEASABLE):
        return None
    return release_command(kind, name, job.namespace, job.uid if job.kind == STATEFUL_SET.kind else None)


def release_command(kind: str, name: str, namespace: str, workloads_owner: str | None = None) -> str:
    """Remove Kueue's marks from a service of a RELEASABLE kind, and give it new Pods. That works while Kueue is down.

    `workloads_owner` is the service's UID, if it has a Workload of its own. Kueue would keep that for ever.
    """
    # Ansible would print JSON's quotes with backslashes. Without them and after "---", kubectl reads it as YAML.
    patch = "--- " + json.dumps(_UNMARKED).replace('"', "")
    service = (f"{kind.lower()}/{name}", "--namespace", namespace)
    commands = [
        remedies.kubectl("patch", kind, name, namespace, "--type", "merge", "-p", patch),
        remedies.kubectl_command("rollout", "restart", *service),
    ]
    if workloads_owner:
        selected = ("--namespace", namespace, "--selector", f"{JOB_UID_LABEL}={workloads_owner}", "--wait=false")
        commands += [
            remedies.kubectl_command("rollout", "status", *service),
            remedies.kubectl_command("delete", "workloads", *selected),
        ]
    return " && ".join(commands)
