"""Put a deployment's janitor on a schedule, as a CronJob with a service account and roles of its own."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ..._base.bundle import bundle
from ..._base.errors import Refused, some_of
from ..._base.managed_fields import is_set_only_by_us
from ..._base.names import is_ours, ours
from ..._base.objects import JSON, dig, merged, name_of
from ..._base.patches import with_removals, without_nulls
from ..._base.resources import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    CRON_JOB,
    NAMESPACE,
    ROLE,
    ROLE_BINDING,
    SERVICE_ACCOUNT,
    Key,
    Resource,
)
from ..._changes.review.empty_variables import emptied
from ..._changes.review.verdict import Review
from ..._kube import Writer, concurrently, needs, rehearse, require_permissions
from ..._records.store import ensure_namespace
from . import in_cluster

NAME = "gatehouse-janitor"
_FOLDER, _FILE = "/opt/gatehouse-kueue", "janitor.zip"
_LONGEST_RUN_SECONDS = 1800
_POD_SPEC = ("spec", "jobTemplate", "spec", "template", "spec")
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

    def apply(self, writer: Writer, review: Review) -> JSON:
        cluster, deployment = writer.cluster, self.settings["deployment"]
        objects = self._objects(deployment)
        verbs = "get create patch" if self.image else "get delete"
        needed = (need for key in objects for need in needs(verbs, key.resource, namespace=key.namespace))
        require_permissions(cluster, "schedule the janitor", needed)
        found = dict(concurrently(lambda key: (key, cluster.get(*key)), objects))
        if not self.image:
            _remove(writer, review, found)
            return {"cron_job": None}
        for live in found.values():
            _require_ours(live)
        stand_in = deployment if cluster.get(NAMESPACE, deployment) else "default"
        fresh = rehearse(cluster, CRON_JOB, {"metadata": {"name": NAME}} | self._cron_job(), stand_in)
        key = Key(CRON_JOB, NAME, deployment)
        if dropped := _dropped_fields(found[key], fresh):
            lost = sorted(name for name, value in dropped.items() if value is None or value != without_nulls(value))
            if lost and not self.pod:
                review.conclude([emptied("kueue_janitor_pod", f"the Pods of {key} would lose {some_of(lost)}")])
            objects[key] = self._cron_job(dropped)
        ensure_namespace(writer, deployment)
        for key, body in objects.items():
            writer.reconcile(*key, partial(_wanted, body), found[key])
        return {"cron_job": f"{deployment}/{NAME}"}

    def _objects(self, deployment: str) -> dict[Key, JSON]:
        def binding(role: Resource, name: str) -> JSON:
            subject = {"kind": SERVICE_ACCOUNT.kind, "name": NAME, "namespace": deployment}
            return {"roleRef": {"apiGroup": role.group, "kind": role.kind, "name": name}, "subjects": [subject]}

        everywhere, among_releases = ({"rules": role["rules"]} for role in self.roles)
        own_name, code = f"{NAME}-{deployment}", base64.b64encode(bundle(in_cluster.__name__)).decode()
        return {
            Key(SERVICE_ACCOUNT, NAME, deployment): {},
            Key(CLUSTER_ROLE, own_name): everywhere,
            Key(CLUSTER_ROLE_BINDING, own_name): binding(CLUSTER_ROLE, own_name),
            Key(ROLE, NAME, deployment): among_releases,
            Key(ROLE_BINDING, NAME, deployment): binding(ROLE, NAME),
            Key(CONFIG_MAP, NAME, deployment): {"binaryData": {_FILE: code}},
            Key(CRON_JOB, NAME, deployment): self._cron_job(),
        }

    def _cron_job(self, dropped: JSON | None = None) -> JSON:
        """Build the CronJob. `dropped` takes the place of whole fields of its Pod's spec."""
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
            "template": {"spec": merged(pod, self.pod) | (dropped or {})},
        }
        return {"spec": {"schedule": self.schedule, "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": job}}}


def _remove(writer: Writer, review: Review, found: Mapping[Key, JSON | None]) -> None:
    """Delete the objects that the collection made, the CronJob first. Someone else's of these names stay."""

    def absent_if_ours(live: JSON | None) -> JSON | None:
        return {} if live and not is_ours(live) else None

    own = [key for key, live in reversed([*found.items()]) if live and is_ours(live)]
    if own:
        review.conclude([emptied("kueue_janitor_image", f"{some_of([*map(str, own)])} would be deleted")])
    for key in own:
        writer.reconcile(*key, absent_if_ours, found[key])


def _dropped_fields(live: JSON | None, fresh: JSON) -> JSON:
    """The fields of the Pod's spec that an earlier run wrote otherwise, with a null for each key that is to go.

    `fresh` is the CronJob as the API server would store it now, with its defaults. What a person has set stays.
    """
    present, wanted = dig(live, *_POD_SPEC, default={}), dig(fresh, *_POD_SPEC)
    return {
        name: with_removals(wanted.get(name), value)
        for name, value in present.items()
        if value != wanted.get(name) and is_set_only_by_us(live or {}, [*_POD_SPEC, name])
    }


def _require_ours(live: JSON | None) -> None:
    if live and not is_ours(live):
        raise Refused(
            f"{live['kind']} {name_of(live)} exists, and this collection did not make it. Rename or delete it."
        )


def _wanted(body: JSON, live: JSON | None) -> JSON:
    _require_ours(live)
    return {"metadata": ours()} | body
