"""The REST paths in use. They are fixed because discovery is slow, and reports some errors as absence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Self
from urllib.parse import quote

KUEUE_API = "kueue.x-k8s.io/v1beta2"


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    subresource: str = ""

    @property
    def status(self) -> Self:
        return replace(self, subresource="status")

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def api_path(self) -> str:
        return f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"

    def path(self, name: str | None = None, namespace: str | None = None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        item = f"/{quote(name, safe='')}" if name is not None else ""
        part = f"/{self.subresource}" if self.subresource else ""
        return f"{self.api_path}{scope}/{self.plural}{item}{part}"

    def describe(self, name: str, namespace: str | None = None) -> str:
        return f"{self.kind} {namespace}/{name}" if namespace else f"{self.kind} {name}"


class Key(NamedTuple):
    """The kind, name and namespace of one object."""

    resource: Resource
    name: str
    namespace: str | None = None

    def __str__(self) -> str:
        return self.resource.describe(self.name, self.namespace)


CONFIG_MAP = Resource("v1", "ConfigMap", "configmaps", namespaced=True)
EVENT = Resource("v1", "Event", "events", namespaced=True)
LIMIT_RANGE = Resource("v1", "LimitRange", "limitranges", namespaced=True)
NAMESPACE = Resource("v1", "Namespace", "namespaces", namespaced=False)
NODE = Resource("v1", "Node", "nodes", namespaced=False)
REPLICATION_CONTROLLER = Resource("v1", "ReplicationController", "replicationcontrollers", namespaced=True)
SECRET = Resource("v1", "Secret", "secrets", namespaced=True)
SERVICE_ACCOUNT = Resource("v1", "ServiceAccount", "serviceaccounts", namespaced=True)

DAEMON_SET = Resource("apps/v1", "DaemonSet", "daemonsets", namespaced=True)
REPLICA_SET = Resource("apps/v1", "ReplicaSet", "replicasets", namespaced=True)
CRON_JOB = Resource("batch/v1", "CronJob", "cronjobs", namespaced=True)
LEASE = Resource("coordination.k8s.io/v1", "Lease", "leases", namespaced=True)
RUNTIME_CLASS = Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False)
PRIORITY_CLASS = Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
CLAIM_TEMPLATE = Resource("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates", namespaced=True)
CLUSTER_ROLE = Resource("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", namespaced=False)
CLUSTER_ROLE_BINDING = Resource(
    "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", namespaced=False
)

ROLE = Resource("rbac.authorization.k8s.io/v1", "Role", "roles", namespaced=True)
ROLE_BINDING = Resource("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", namespaced=True)
ACCESS_REVIEW = Resource(
    "authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False
)
SUBJECT_REVIEW = Resource("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", namespaced=False)
SELF_REVIEW = Resource("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)
API_SERVICE = Resource("apiregistration.k8s.io/v1", "APIService", "apiservices", namespaced=False)
CRD = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)
MUTATING_WEBHOOKS = Resource(
    "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", namespaced=False
)
VALIDATING_WEBHOOKS = Resource(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)

PROVISIONING_REQUEST = Resource(
    "autoscaling.x-k8s.io/v1", "ProvisioningRequest", "provisioningrequests", namespaced=True
)

ADMISSION_CHECK = Resource(KUEUE_API, "AdmissionCheck", "admissionchecks", namespaced=False)
CLUSTER_QUEUE = Resource(KUEUE_API, "ClusterQueue", "clusterqueues", namespaced=False)
COHORT = Resource(KUEUE_API, "Cohort", "cohorts", namespaced=False)
LOCAL_QUEUE = Resource(KUEUE_API, "LocalQueue", "localqueues", namespaced=True)
LOCAL_QUEUE_V1BETA1 = Resource("kueue.x-k8s.io/v1beta1", "LocalQueue", "localqueues", namespaced=True)
PROVISIONING_REQUEST_CONFIG = Resource(
    KUEUE_API, "ProvisioningRequestConfig", "provisioningrequestconfigs", namespaced=False
)
MULTI_KUEUE_CLUSTER = Resource(KUEUE_API, "MultiKueueCluster", "multikueueclusters", namespaced=False)
MULTI_KUEUE_CONFIG = Resource(KUEUE_API, "MultiKueueConfig", "multikueueconfigs", namespaced=False)
RESOURCE_FLAVOR = Resource(KUEUE_API, "ResourceFlavor", "resourceflavors", namespaced=False)
TOPOLOGY = Resource(KUEUE_API, "Topology", "topologies", namespaced=False)
WORKLOAD = Resource(KUEUE_API, "Workload", "workloads", namespaced=True)
WORKLOAD_PRIORITY_CLASS = Resource(KUEUE_API, "WorkloadPriorityClass", "workloadpriorityclasses", namespaced=False)
