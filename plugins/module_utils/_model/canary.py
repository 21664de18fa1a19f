"""The canary's scratch objects. They have queues of their own, so real work and the shared budgets are untouched."""

from __future__ import annotations

from dataclasses import dataclass

from .._json import JSON, fingerprint, merged
from . import queue_objects
from .names import CANARY_LABEL, ROLE_OF_PARTITION
from .patches import without_nulls
from .quantity import Quantity
from .records import ClusterRecord, Destinations

DEFAULT_IMAGE = "registry.k8s.io/pause:3.10"
SCRATCH = "gatehouse-canary"
SCRATCH_LABELS = {CANARY_LABEL: "true"}
UNSCHEDULABLE = {"nodeSelector": {f"{CANARY_LABEL}-no-node-has-this": "true"}}

# Raise this when the checks change, so that every cluster runs them again.
_CHECKS_VERSION = 1
_REQUESTS = {"cpu": "10m", "memory": "16Mi"}
# Only the number of Pods binds, so that whatever the cluster adds to a Pod's charge cannot change the outcome.
_BUDGET = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "2"}


@dataclass(frozen=True)
class CanarySettings:
    image: str
    pod: JSON
    outage_drill: bool
    extra_checks: str

    def fingerprint(self, record: ClusterRecord) -> str:
        """Covers all that the checks test. Budgets are not among it."""
        controller = record.controller and record.controller.fingerprint
        destinations = record.destinations and record.destinations.published_at
        return fingerprint(_CHECKS_VERSION, controller, destinations, vars(self))

    def pod_spec(self, overlay: JSON | None = None) -> JSON:
        """A Pod that idles until it is deleted, and that the strictest Pod Security level admits."""
        container = {
            "name": "idle",
            "image": self.image,
            "resources": {"requests": _REQUESTS, "limits": _REQUESTS},
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        spec = {
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsNonRoot": True, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
        }
        return merged(merged(spec, self.pod), overlay or {})


def scratch_queue_name(partition: str) -> str:
    return f"{SCRATCH}-{partition}"


def scratch_role(partition: str) -> str:
    """A role that the shared queues do not select."""
    return f"canary-{ROLE_OF_PARTITION[partition]}"


def scratch_queue(partition: str, destinations: Destinations) -> JSON:
    budget = {resource: Quantity.parse(amount) for resource, amount in _BUDGET.items()}
    labels = destinations.names.enrollment_labels(scratch_role(partition))
    queue: JSON = without_nulls(queue_objects.cluster_queue(budget, destinations.flavor, labels))
    return merged(queue, {"metadata": {"name": scratch_queue_name(partition), "labels": SCRATCH_LABELS}})


def plain_job(name: str, namespace: str, pod_spec: JSON, labels: JSON) -> JSON:
    return {
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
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
