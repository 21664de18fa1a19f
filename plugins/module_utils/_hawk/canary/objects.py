"""The canary's scratch objects. They have queues of their own, so real work and the shared budgets are untouched."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._base.amounts import read_amounts
from ..._base.documents import require_plain
from ..._base.errors import Refused
from ..._base.names import ours
from ..._base.objects import JSON, fingerprint, merged
from ..._base.patches import without_nulls
from ..._inventory.declared import plain_queue
from ..._live.controller.live_kueue import LiveKueue
from ..._records.names import CANARY_LABEL, ROLE_OF_QUEUE_KEY, QueueNames
from ..._records.records import ClusterRecord, PublishedQueues, TelemetryRecord
from ..job_names import Site
from ..runners.release import Admission

DEFAULT_IMAGE = "registry.k8s.io/pause:3.10"
SCRATCH = "gatehouse-canary"
SCRATCH_LABELS = {CANARY_LABEL: "true"}
SCRATCH_SITE = Site(SCRATCH, namespace_prefix=SCRATCH, namespace_labels=SCRATCH_LABELS)
# GKE Autopilot allows only a few keys in a node selector, and this is one of them.
UNSCHEDULABLE = {"nodeSelector": {"topology.kubernetes.io/region": f"{SCRATCH}-nowhere"}}

# Raise this when the checks change, so that every cluster runs them again.
_CHECKS_VERSION = 1
_REQUESTS = {"cpu": "10m", "memory": "16Mi"}
_CONTAINER = {
    "resources": {"requests": _REQUESTS, "limits": _REQUESTS},
    "securityContext": {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    },
}
_FIXED_USER = {"securityContext": {"runAsUser": 65535}}
# Only the number of Pods binds, so that whatever the cluster adds to a Pod's charge cannot change the outcome.
_BUDGET = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "2"}
# A slow wait prints the scratch queues' names, also in a cluster that has no runners and sandboxes.
_WORK_OF_QUEUE_KEY = {"runners": "jobs", "sandboxes": "services"}


@dataclass(frozen=True)
class CanarySettings:
    """What the canary's Pods look like, and which checks run."""

    image: str
    pod: JSON
    sandbox: JSON
    outage_drill: bool
    extra_checks: str
    has_sandbox_chart: bool
    fixes_user: bool = True
    """Whether the Pods name their user. If not, the cluster or the image does."""

    def __post_init__(self) -> None:
        require_plain(self.pod, "kueue_canary_pod")
        require_plain(self.sandbox, "kueue_canary_sandbox_values")

    def fingerprint(self, record: ClusterRecord, telemetry: TelemetryRecord) -> str:
        """Fingerprint all that the checks test, so that they run again when it changes. Budgets are not among it."""
        controller = record.controller and record.controller.fingerprint
        published_queues = record.published_queues and record.published_queues.published_at
        # Whether the optional package is there depends on who runs the rollout, and not on the cluster.
        options = vars(self) | {"has_sandbox_chart": None}
        del options["fixes_user"]  # It is found out, and not asked for.
        return fingerprint(_CHECKS_VERSION, controller, published_queues, options, vars(telemetry))

    def pod_spec(self, overlay: JSON | None = None) -> JSON:
        """A Pod that idles until it is deleted, and that the strictest Pod Security level admits."""
        spec = {
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
            "containers": [{"name": "idle", "image": self.image, **self._container}],
        }
        return merged(merged(spec, self.pod), overlay or {})

    def sandbox_values(self) -> JSON:
        """The same Pod from the standard chart, with no need for gVisor or Cilium."""
        service = {
            "image": self.image,
            "command": [],
            "runtimeClassName": self.pod.get("runtimeClassName", "CLUSTER_DEFAULT"),
            "nodeSelector": self.pod.get("nodeSelector", {}),
            "tolerations": self.pod.get("tolerations", []),
        }
        values: JSON = {
            "services": {"default": service | self._container},
            "imagePullSecrets": self.pod.get("imagePullSecrets", []),
            "networkPolicy": {"enabled": False},
        }
        if not self.fixes_user:
            values["corednsSecurityContext"] = {"runAsUser": None}
        return _merged_for_helm(values, self.sandbox)

    @property
    def _container(self) -> JSON:
        return merged(_CONTAINER, _FIXED_USER) if self.fixes_user else _CONTAINER


def _merged_for_helm(base: JSON, overlay: JSON) -> JSON:
    """Merge values and keep their nulls, which tell Helm to drop a default of the chart."""
    both = (key for key in overlay if isinstance(base.get(key), dict) and isinstance(overlay[key], dict))
    return base | overlay | {key: _merged_for_helm(base[key], overlay[key]) for key in both}


def scratch_queue_name(queue_key: str) -> str:
    return f"{SCRATCH}-{_WORK_OF_QUEUE_KEY[queue_key]}"


def scratch_role(queue_key: str) -> str:
    """A role that the shared queues do not select."""
    return f"canary-{ROLE_OF_QUEUE_KEY[queue_key]}"


def scratch_namespace_labels(kueue: LiveKueue, names: QueueNames) -> dict[str, str]:
    """The labels with which someone else's Kueue looks at the canary's namespaces. Refuses if there are none."""
    given = {"kubernetes.io/metadata.name": SCRATCH} | names.enrollment_labels(scratch_role("runners"))
    added = {key: value for key, value in kueue.wanted_labels.items() if key not in given}
    if not kueue.selects(added | given):
        raise Refused(
            "The canary cannot run, because no label makes the namespace selector of someone else's Kueue select its "
            f"namespaces. Have that Kueue select {names.managed_label}=true, or roll out with "
            "-e kueue_rollout_stage=validate and then run gatehouse.kueue.enroll."
        )
    return added


def scratch_queue(queue_key: str, published_queues: PublishedQueues) -> JSON:
    queue = plain_queue(scratch_queue_name(queue_key), read_amounts(_BUDGET), published_queues.flavor)
    selector = {"matchLabels": published_queues.names.enrollment_labels(scratch_role(queue_key))}
    spec = replace(queue, namespace_selector=selector).spec()
    return {"metadata": {"name": queue.name, "labels": ours()["labels"] | SCRATCH_LABELS}, "spec": without_nulls(spec)}


def scratch_admission(published_queues: PublishedQueues) -> Admission:
    queues = {queue_key: scratch_queue_name(queue_key) for queue_key in ROLE_OF_QUEUE_KEY}
    roles = {queue_key: scratch_role(queue_key) for queue_key in ROLE_OF_QUEUE_KEY}
    return Admission(replace(published_queues, cluster_queues=queues), roles=roles)


def plain_job(name: str, namespace: str, pod_spec: JSON) -> JSON:
    return {
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"backoffLimit": 0, "template": {"spec": pod_spec | {"restartPolicy": "Never"}}},
    }


def plain_service(name: str, namespace: str, pod_spec: JSON, labels: JSON) -> JSON:
    selector = {"app": name}
    return {
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": selector},
            "template": {"metadata": {"labels": selector}, "spec": pod_spec},
        },
    }
