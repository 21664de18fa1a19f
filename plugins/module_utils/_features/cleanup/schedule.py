"""Put a deployment's janitor on a schedule, as a CronJob with a service account and roles of its own."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..._base.bundle import bundle
from ..._base.errors import Refused
from ..._base.names import is_ours, ours
from ..._base.objects import JSON, merged, name_of
from ..._base.resources import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    CRON_JOB,
    NAMESPACE,
    ROLE,
    ROLE_BINDING,
    SERVICE_ACCOUNT,
    Resource,
)
from ..._kube import Writer, needs, rehearse, require_permissions
from ..._records.store import ensure_namespace
from . import in_cluster

NAME = "gatehouse-janitor"
_FOLDER, _FILE = "/opt/gatehouse-kueue", "janitor.zip"
_LONGEST_RUN_SECONDS = 1800
_CONTAINER = {
    "name": "janitor",
    "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
    "volumeMounts": [{"name": "code", "mountPath": _FOLDER, "readOnly": True}],
    "securityContext": {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "runAsUser": 65532,
        "seccompProfile": {"type": "RuntimeDefault"},
    },
}


@dataclass(frozen=True)
class JanitorSchedule:
    image: str
    """The janitor's image, or empty for no janitor."""
    schedule: str
    pod: JSON
    """Laid over the Pod's spec."""
    roles: Sequence[JSON]
    """The two of rbac/janitor.yaml: for the cluster, and for the deployment's namespace."""
    settings: JSON
    """What `in_cluster.main` is given."""

    def apply(self, writer: Writer) -> JSON:
        cluster, deployment = writer.cluster, self.settings["deployment"]
        objects = self._objects(deployment)
        verbs = "get create patch" if self.image else "get delete"
        needed = (need for kind, _name, place, _body in objects for need in needs(verbs, kind, namespace=place))
        require_permissions(cluster, "schedule the janitor", needed)
        if not self.image:
            for kind, name, place, _body in reversed(objects):
                writer.reconcile(kind, name, place, None)
            return {"cron_job": None}
        stand_in = deployment if cluster.get(NAMESPACE, deployment) else "default"
        rehearse(cluster, CRON_JOB, {"metadata": {"name": NAME}} | self._cron_job(), stand_in)
        ensure_namespace(writer, deployment)
        for kind, name, place, body in objects:
            writer.reconcile(kind, name, place, partial(_wanted, body))
        return {"cron_job": f"{deployment}/{NAME}"}

    def _objects(self, deployment: str) -> list[tuple[Resource, str, str | None, JSON]]:
        def binding(role: Resource, name: str) -> JSON:
            subject = {"kind": SERVICE_ACCOUNT.kind, "name": NAME, "namespace": deployment}
            return {"roleRef": {"apiGroup": role.group, "kind": role.kind, "name": name}, "subjects": [subject]}

        everywhere, among_releases = ({"rules": role["rules"]} for role in self.roles)
        own_name, code = f"{NAME}-{deployment}", base64.b64encode(bundle(in_cluster.__name__)).decode()
        return [
            (SERVICE_ACCOUNT, NAME, deployment, {}),
            (CLUSTER_ROLE, own_name, None, everywhere),
            (CLUSTER_ROLE_BINDING, own_name, None, binding(CLUSTER_ROLE, own_name)),
            (ROLE, NAME, deployment, among_releases),
            (ROLE_BINDING, NAME, deployment, binding(ROLE, NAME)),
            (CONFIG_MAP, NAME, deployment, {"binaryData": {_FILE: code}}),
            (CRON_JOB, NAME, deployment, self._cron_job()),
        ]

    def _cron_job(self) -> JSON:
        command = ["python3", f"{_FOLDER}/{_FILE}", json.dumps(self.settings, sort_keys=True)]
        pod = {
            "serviceAccountName": NAME,
            "restartPolicy": "Never",
            "containers": [_CONTAINER | {"image": self.image, "command": command}],
            "volumes": [{"name": "code", "configMap": {"name": NAME}}],
        }
        job = {
            "backoffLimit": 0,
            "activeDeadlineSeconds": _LONGEST_RUN_SECONDS,
            "template": {"spec": merged(pod, self.pod)},
        }
        return {"spec": {"schedule": self.schedule, "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": job}}}


def _wanted(body: JSON, live: JSON | None) -> JSON:
    if live and not is_ours(live):
        raise Refused(
            f"{live['kind']} {name_of(live)} exists, and this collection did not make it. Rename or delete it."
        )
    return {"metadata": ours()} | body
