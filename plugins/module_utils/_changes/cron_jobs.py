"""Run some of the collection's code on a schedule, as a CronJob with a service account and roles of its own."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from .._base.bundle import bundle, bundle_libraries
from .._base.errors import Refused, some_of
from .._base.libraries import urllib3, yaml
from .._base.managed_fields import is_set_only_by_us
from .._base.names import is_ours, ours
from .._base.objects import JSON, dig, merged, name_of
from .._base.patches import with_removals, without_nulls
from .._base.resources import (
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
from .._kube import Cluster, Writer, concurrently, needs, rehearse, require_permissions
from .._kube.permissions import skip_if_forbidden_in_plan
from .._records.names import RECORD_NAMESPACE
from .._records.store import ensure_namespace
from .._records.timekeeper import TIMEKEEPER
from .review.empty_variables import emptied
from .review.verdict import Review

SECRET_FOLDER = "/etc/gatehouse-kueue"
_FOLDER, _LIBRARIES = "/opt/gatehouse-kueue", "libraries.zip"
_POD_SPEC = ("spec", "jobTemplate", "spec", "template", "spec")
_SECURITY = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "seccompProfile": {"type": "RuntimeDefault"},
}


@dataclass(frozen=True)
class Installation:
    """The objects that run one program, such as the janitor, in one namespace."""

    program: str
    namespace: str
    cluster_role: str
    """The name of its ClusterRole and of that one's binding."""

    @property
    def name(self) -> str:
        return f"gatehouse-{self.program}"

    @property
    def cron_job(self) -> Key:
        return self.key(CRON_JOB)

    def key(self, resource: Resource) -> Key:
        return Key(resource, self.name, self.namespace) if resource.namespaced else Key(resource, self.cluster_role)

    def read(self, cluster: Cluster, verbs: str) -> dict[Key, JSON | None]:
        """Read the objects, in the order in which they are made. The credentials must have `verbs` on each."""
        kinds = SERVICE_ACCOUNT, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, CONFIG_MAP, CRON_JOB
        keys = [*map(self.key, kinds)]
        needed = (need for key in keys for need in needs(verbs, key.resource, namespace=key.namespace))
        require_permissions(cluster, f"schedule the {self.program}", needed)
        return dict(concurrently(lambda key: (key, cluster.get(*key)), keys))

    def removable(self, cluster: Cluster) -> dict[Key, JSON]:
        """The objects that the collection made, the CronJob first. Someone else's of these names are left out."""
        found = self.read(cluster, "get delete")
        return {key: live for key, live in reversed(found.items()) if live and is_ours(live)}


TIMEKEEPER_INSTALLATION = Installation(TIMEKEEPER, RECORD_NAMESPACE, cluster_role="gatehouse-timekeeper")


def remove(writer: Writer, removable: Mapping[Key, JSON]) -> None:
    def absent_if_ours(live: JSON | None) -> JSON | None:
        return {} if live and not is_ours(live) else None

    for key, live in removable.items():
        writer.reconcile(*key, absent_if_ours, live)


@dataclass(frozen=True)
class Schedule:
    """A program, and when and with which rights it runs. Its image needs Python 3.11 or newer, and no package."""

    installation: Installation
    entry_point: str
    """The module whose `main` runs."""
    arguments: Sequence[str]
    image: str
    cron: str
    pod: JSON
    """Laid over the Pod's spec."""
    cluster_rules: Sequence[JSON]
    namespace_rules: Sequence[JSON]
    memory_limit: str
    longest_run_seconds: int
    mounts_secret: bool = False
    """Whether a Secret of its own name, if someone makes one, is in SECRET_FOLDER."""

    def prepare(self, writer: Writer, review: Review, warn: Callable[[str], None]) -> Callable[[], None]:
        """Make every check, note the harms, and return the function that writes."""
        own, cluster = self.installation, writer.cluster
        found = own.read(cluster, "get create patch delete")
        for live in found.values():
            _require_ours(live)
        dropped: JSON = {}
        with skip_if_forbidden_in_plan(cluster, f"what the API server says to {own.cron_job}", warn):
            stand_in = own.namespace if cluster.get(NAMESPACE, own.namespace) else "default"
            fresh = rehearse(cluster, CRON_JOB, {"metadata": {"name": own.name}} | self._cron_job({}), stand_in)
            dropped = _dropped_fields(found[own.cron_job], fresh)
        lost = sorted(name for name, value in dropped.items() if value is None or value != without_nulls(value))
        if lost and not self.pod:
            review.note([emptied(f"kueue_{own.program}_pod", f"the Pods of {own.cron_job} would lose {some_of(lost)}")])
        return partial(self._write, writer, found, dropped)

    def _write(self, writer: Writer, found: Mapping[Key, JSON | None], dropped: JSON) -> None:
        own = self.installation

        def binding(role: Resource) -> JSON:
            subject = {"kind": SERVICE_ACCOUNT.kind, "name": own.name, "namespace": own.namespace}
            reference = {"apiGroup": role.group, "kind": role.kind, "name": own.key(role).name}
            return {"roleRef": reference, "subjects": [subject]}

        def write(resource: Resource, body: JSON) -> None:
            writer.reconcile(*own.key(resource), partial(_wanted, body), found[own.key(resource)])

        ensure_namespace(writer, own.namespace)
        write(SERVICE_ACCOUNT, {})
        write(CLUSTER_ROLE, {"rules": [*self.cluster_rules]})
        write(CLUSTER_ROLE_BINDING, binding(CLUSTER_ROLE))
        write(ROLE, {"rules": [*self.namespace_rules]})
        write(ROLE_BINDING, binding(ROLE))
        self._write_code(writer, found[own.key(CONFIG_MAP)])
        write(CRON_JOB, self._cron_job(dropped))

    def _write_code(self, writer: Writer, live: JSON | None) -> None:
        """Store the code, and replace it only if the collection's own differs: each operator has other libraries.

        It is immutable, or whoever may patch a ConfigMap beside it would gain the program's rights.
        """
        key, own_code = self.installation.key(CONFIG_MAP), _encoded(bundle(self.entry_point))
        if live and live.get("immutable") and dig(live, "binaryData", self._file) == own_code:
            return
        if live:
            remove(writer, {key: live})
        files = {self._file: own_code, _LIBRARIES: _encoded(bundle_libraries(urllib3(), yaml()))}
        writer.reconcile(*key, partial(_wanted, {"immutable": True, "binaryData": files}), None)

    @property
    def _file(self) -> str:
        return f"{self.installation.program}.zip"

    def _cron_job(self, dropped: JSON) -> JSON:
        """Build the CronJob. `dropped` takes the place of whole fields of its Pod's spec."""
        own = self.installation
        mounts = [{"name": "code", "mountPath": _FOLDER, "readOnly": True}]
        volumes: list[JSON] = [{"name": "code", "configMap": {"name": own.name}}]
        if self.mounts_secret:
            mounts.append({"name": "secret", "mountPath": SECRET_FOLDER, "readOnly": True})
            volumes.append({"name": "secret", "secret": {"secretName": own.name, "optional": True}})
        container = {
            "name": own.program,
            "image": self.image,
            # With -S, no package of the image is used, so every image behaves alike.
            "command": ["python3", "-S", f"{_FOLDER}/{self._file}", *self.arguments],
            "env": [{"name": "PYTHONPATH", "value": f"{_FOLDER}/{_LIBRARIES}"}],
            "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": self.memory_limit}},
            "volumeMounts": mounts,
            "securityContext": _SECURITY,
        }
        pod = {
            "serviceAccountName": own.name,
            "restartPolicy": "Never",
            "containers": [container],
            "volumes": volumes,
        }
        job = {
            "backoffLimit": 0,
            "activeDeadlineSeconds": self.longest_run_seconds,
            "template": {"spec": merged(pod, self.pod) | dropped},
        }
        return {"spec": {"schedule": self.cron, "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": job}}}


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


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
