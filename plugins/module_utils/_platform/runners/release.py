"""The objects of a runner's Helm release."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._base.errors import raise_faults
from ..._base.names import APP_NAME_LABEL, COMPONENT_LABEL
from ..._base.objects import JSON, dig
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._site.names import ROLE_OF_PARTITION, created_by, submitter_hash
from ..._site.records import PublishedQueues
from ..job_names import EVAL_SET, RUNNER_CHART, Site
from ..sandboxes.rules import PASSIVE_KINDS
from .submission import Submission

_RBAC = "rbac.authorization.k8s.io"
_EVAL_SET_RETRIES = 3
_GRACE_SECONDS = 120
_KEEP_FINISHED_SECONDS = 3600
# EX_CONFIG of sysexits.h: a runner's way to say that a retry would not help.
_FATAL_EXIT_CODE = 78

_READ = ["get", "list", "watch"]
_MANAGE = [*_READ, "create", "update", "patch", "delete"]
_SANDBOX_RULES = [
    {"apiGroups": ["apps"], "resources": ["statefulsets"], "verbs": _MANAGE},
    *({"apiGroups": [kind.group], "resources": [kind.plural], "verbs": _MANAGE} for kind in PASSIVE_KINDS),
    {"apiGroups": [""], "resources": ["pods", "pods/log", "events"], "verbs": _READ},
    {"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["get", "create"]},
]


@dataclass(frozen=True)
class Admission:
    """Where an enrolled job's work goes. It comes from the cluster's records or from trusted code, never from users."""

    destinations: PublishedQueues
    local_queue: str = DEFAULT_LOCAL_QUEUE
    roles: Mapping[str, str] = field(default_factory=lambda: ROLE_OF_PARTITION)
    """For each partition, the value of the namespace role label that its ClusterQueue selects."""


@dataclass(frozen=True)
class RunnerRelease:
    site: Site
    job: Submission
    admission: Admission | None
    resumes: bool = False

    @property
    def namespaces(self) -> dict[str, str]:
        """By partition."""
        names = {"runners": self.site.runner_namespace, "sandboxes": self.site.sandbox_namespace}
        return {partition: names[partition](self.job.id) for partition in self.job.partitions}

    @property
    def job_type(self) -> str:
        """The type on the labels. A human-eval is an eval-set with one more label."""
        return EVAL_SET if self.job.has_sandbox else "scan-resume" if self.resumes else "scan"

    @property
    def service_account(self) -> str:
        return self.site.service_account(self.job_type, self.job.id)

    def objects(self) -> list[JSON]:
        return [
            *map(self._namespace, self.namespaces),
            self._object("v1", "ServiceAccount", self.service_account, "runners"),
            *(self._sandbox_permissions() if self.job.has_sandbox else ()),
            self.batch_job(),
            *self._local_queues(),
        ]

    def batch_job(self) -> JSON:
        template = self._template()
        runner = template["spec"]["containers"][0]
        fatal_exit = {"containerName": runner["name"], "operator": "In", "values": [_FATAL_EXIT_CODE]}
        spec = {
            "backoffLimit": _EVAL_SET_RETRIES if self.job.has_sandbox else 0,
            "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": fatal_exit}]},
            "ttlSecondsAfterFinished": _KEEP_FINISHED_SECONDS,
            "template": template,
        }
        job = self._object("batch/v1", "Job", self.job.id, "runners", spec=spec)
        job["metadata"]["annotations"] = self._runner_annotations()
        job["metadata"]["labels"] = self._runner_labels() | {
            self.site.labels.submitter: submitter_hash(self.job.subject),
            self.site.labels.deployment: self.site.deployment,
        }
        if self.admission:
            job["metadata"]["labels"] |= {
                QUEUE_LABEL: self.admission.local_queue,
                PRIORITY_CLASS_LABEL: self.admission.destinations.priority_classes[self.job.priority],
            }
            # Kueue's webhook would do this too. If it does not see the Job, waiting is better than running free.
            job["spec"]["suspend"] = True
        return job

    def _template(self) -> JSON:
        labels = dig(self.job.template, "metadata", "labels", default={})
        annotations = dig(self.job.template, "metadata", "annotations", default={})
        raise_faults(
            f"The job's template has the label {key}, which the submission sets. Remove it."
            for key, value in self._runner_labels().items()
            if labels.get(key, value) != value
        )
        spec = {key: value for key, value in self.job.template["spec"].items() if value is not None}
        return {
            "metadata": {
                "labels": {"app": RUNNER_CHART} | labels | self._runner_labels(),
                "annotations": {"karpenter.sh/do-not-disrupt": "true"} | annotations | self._runner_annotations(),
            },
            "spec": {"terminationGracePeriodSeconds": _GRACE_SECONDS}
            | spec
            | {
                "restartPolicy": "Never",
                "serviceAccountName": self.service_account,
                "containers": [self._with_settings(container) for container in spec["containers"]],
            },
        }

    def _with_settings(self, container: JSON) -> JSON:
        """Tell the runner which job it is. The sandbox module reads these, so they replace the template's own."""
        settings = {
            "GATEHOUSE_JOB_ID": self.job.id,
            "GATEHOUSE_DEPLOYMENT": self.site.deployment,
            "GATEHOUSE_NAMESPACE_PREFIX": self.site.namespace_prefix,
            "GATEHOUSE_LABEL_DOMAIN": self.site.labels.domain,
        }
        if self.job.has_sandbox:
            settings["INSPECT_K8S_DEFAULT_NAMESPACE"] = self.namespaces["sandboxes"]
        own = [entry for entry in dig(container, "env", default=()) if entry["name"] not in settings]
        return container | {"env": [{"name": name, "value": value} for name, value in settings.items()] + own}

    def _namespace(self, partition: str) -> JSON:
        labels = {**self.site.namespace_labels, **self._labels(), COMPONENT_LABEL: ROLE_OF_PARTITION[partition]}
        if self.admission:
            labels |= self.admission.destinations.names.enrollment_labels(self.admission.roles[partition])
        metadata = {"name": self.namespaces[partition], "labels": labels, "annotations": self._annotations()}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}

    def _sandbox_permissions(self) -> list[JSON]:
        """The runner may read its own Job, for the class of its sandboxes, and work in its sandbox namespace."""
        priority_source = f"{self.job.id}-priority-source"
        own_job = {"apiGroups": ["batch"], "resources": ["jobs"], "resourceNames": [self.job.id], "verbs": ["get"]}
        objects = [
            self._object(f"{_RBAC}/v1", "Role", priority_source, "runners", rules=[own_job]),
            self._binding(priority_source, "runners", "Role", priority_source),
        ]
        if self.site.sandbox_cluster_role:
            return [*objects, self._binding(self.job.id, "sandboxes", "ClusterRole", self.site.sandbox_cluster_role)]
        return [
            *objects,
            self._object(f"{_RBAC}/v1", "Role", self.job.id, "sandboxes", rules=_SANDBOX_RULES),
            self._binding(self.job.id, "sandboxes", "Role", self.job.id),
        ]

    def _binding(self, name: str, partition: str, role_kind: str, role: str) -> JSON:
        runner = {"kind": "ServiceAccount", "name": self.service_account, "namespace": self.namespaces["runners"]}
        role_ref = {"apiGroup": _RBAC, "kind": role_kind, "name": role}
        return self._object(f"{_RBAC}/v1", "RoleBinding", name, partition, roleRef=role_ref, subjects=[runner])

    def _local_queues(self) -> list[JSON]:
        if self.admission is None:
            return []
        return [
            {
                "apiVersion": "kueue.x-k8s.io/v1beta2",
                "kind": "LocalQueue",
                "metadata": {
                    "name": self.admission.local_queue,
                    "namespace": namespace,
                    "labels": {APP_NAME_LABEL: self.site.app_name},
                },
                "spec": {"clusterQueue": self.admission.destinations.cluster_queues[partition]},
            }
            for partition, namespace in self.namespaces.items()
        ]

    def _object(self, api_version: str, kind: str, name: str, partition: str, **body: object) -> JSON:
        metadata = {
            "name": name,
            "namespace": self.namespaces[partition],
            "labels": self._labels(),
            "annotations": self._annotations(),
        }
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    def _labels(self) -> dict[str, str]:
        return {
            APP_NAME_LABEL: self.site.app_name,
            COMPONENT_LABEL: "runner",
            self.site.labels.created_by: created_by(self.job.subject),
            self.site.labels.job_id: self.job.id,
            self.site.key("job-type"): self.job_type,
            self.site.key("eval-set-id" if self.job.has_sandbox else "scan-run-id"): self.job.id,
        }

    def _annotations(self) -> dict[str, str]:
        return {self.site.key("email"): self.job.email}

    def _runner_labels(self) -> dict[str, str]:
        return self._labels() | ({self.site.key("human"): self.job.human} if self.job.human else {})

    def _runner_annotations(self) -> dict[str, str]:
        return self._annotations() | {self.site.key("image-id"): self.job.template["spec"]["containers"][0]["image"]}
