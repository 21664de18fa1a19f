"""The objects of a runner's Helm release."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..._base.errors import raise_faults
from ..._base.names import APP_NAME_LABEL, COMPONENT_LABEL
from ..._base.objects import JSON, dig, labels_of, merged, name_of
from ..._base.resources import (
    CLUSTER_ROLE,
    CONFIG_MAP,
    LOCAL_QUEUE,
    NAMESPACE,
    ROLE,
    ROLE_BINDING,
    SERVICE_ACCOUNT,
    Resource,
)
from ..._kueue.kinds import JOB
from ..._kueue.labels import DEFAULT_LOCAL_QUEUE, PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..._records.names import ROLE_OF_QUEUE_KEY, QueueNames, created_by, submitter_hash
from ..._records.records import PublishedQueues
from ..hook.delivery import HOOK, with_hook, without_hook
from ..job_names import EVAL_SET, RUNNER_CHART, SANDBOX_ADMISSION_ANNOTATION, STAY_ON_THE_NODE, WHOLE, Site
from ..sandboxes.rules import PASSIVE_KINDS
from .own_objects import placed
from .submission import Submission

_EVAL_SET_RETRIES = 3
_GRACE_SECONDS = 120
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

    published_queues: PublishedQueues
    local_queue: str = DEFAULT_LOCAL_QUEUE
    roles: Mapping[str, str] = field(default_factory=lambda: ROLE_OF_QUEUE_KEY)
    """For each queue key, the value of the namespace role label that its ClusterQueue selects."""


@dataclass(frozen=True)
class RunnerRelease:
    site: Site
    job: Submission
    admission: Admission | None
    resumes: bool = False
    hook: Callable[[], JSON] | None = None
    """Gives the code of the hook, if runners are to have one."""
    earlier: Sequence[JSON] = field(default=(), repr=False)
    """What a resume keeps of the last run, without its admission. If the Job is among it, that is the whole release."""

    @property
    def namespaces(self) -> dict[str, str]:
        """The names of the job's namespaces, by queue key."""
        names = {"runners": self.site.runner_namespace, "sandboxes": self.site.sandbox_namespace}
        return {queue_key: names[queue_key](self.job.id) for queue_key in self.job.queue_keys}

    @property
    def job_type(self) -> str:
        """The type on the labels. A human-eval is an eval-set with one more label."""
        if self.job.has_sandbox:
            return EVAL_SET
        return "scan-resume" if self.resumes else "scan"

    @property
    def service_account(self) -> str:
        return self.site.service_account(self.job_type, self.job.id)

    @property
    def is_hooked(self) -> bool:
        """Whether the runner gets the hook. A runner that another tool made has its own way with sandboxes."""
        is_ours = is_submitted_here(self._plain_job())
        return bool(self.hook and self.admission and self.job.has_sandbox and is_ours)

    def objects(self) -> list[JSON]:
        hook = [self._object(CONFIG_MAP, HOOK, "runners", **self.hook())] if self.hook and self.is_hooked else []
        return [*map(self._admitted, self.plain_objects()), *hook, *self._local_queues()]

    def batch_job(self) -> JSON:
        return self._admitted(self._plain_job())

    def plain_objects(self) -> list[JSON]:
        """The release as it would be with admission off."""
        if runner_among(self.earlier, self.job.id):
            return [*self.earlier]
        return [
            *map(self._namespace, self.namespaces),
            self._object(SERVICE_ACCOUNT, self.service_account, "runners"),
            *(self._sandbox_permissions() if self.job.has_sandbox else ()),
            *(placed(obj, self.namespaces, self._labels()) for obj in self.job.resources),
            *self.earlier,
            self._plain_job(),
        ]

    def _admitted(self, obj: JSON) -> JSON:
        if self.admission is None:
            return obj
        published_queues, queue_key_of = (
            self.admission.published_queues,
            {name: key for key, name in self.namespaces.items()},
        )
        if obj["kind"] == NAMESPACE.kind and name_of(obj) in queue_key_of:
            role = self.admission.roles[queue_key_of[name_of(obj)]]
            return merged(obj, {"metadata": {"labels": published_queues.names.enrollment_labels(role)}})
        if not runner_among([obj], self.job.id):
            return obj
        labels = {
            QUEUE_LABEL: self.admission.local_queue,
            PRIORITY_CLASS_LABEL: published_queues.priority_classes[self.job.priority],
        }
        is_whole = self.site.sandbox_admission == WHOLE and self.job.has_sandbox and is_submitted_here(obj)
        metadata = {"labels": labels, "annotations": {SANDBOX_ADMISSION_ANNOTATION: WHOLE if is_whole else None}}
        pod = obj["spec"]["template"]["spec"]
        # Kueue's webhook would suspend it too. If it does not see the Job, waiting is better than running free.
        spec = {"suspend": True, "template": {"spec": with_hook(pod) if self.is_hooked else pod}}
        return merged(obj, {"metadata": metadata, "spec": spec})

    def _plain_job(self) -> JSON:
        if earlier := runner_among(self.earlier, self.job.id):
            return earlier
        template = self._template()
        runner = template["spec"]["containers"][0]
        fatal_exit = {"containerName": runner["name"], "operator": "In", "values": [_FATAL_EXIT_CODE]}
        # No ttlSecondsAfterFinished: the finished Job tells the janitor when it ended, and goes with the release.
        spec = {
            "backoffLimit": _EVAL_SET_RETRIES if self.job.has_sandbox else 0,
            "podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": fatal_exit}]},
            "template": template,
        }
        job = self._object(JOB, self.job.id, "runners", spec=spec)
        job["metadata"]["annotations"] = self._runner_annotations()
        job["metadata"]["labels"] = self._runner_labels() | {
            self.site.labels.submitter: submitter_hash(self.job.subject),
            self.site.labels.deployment: self.site.deployment,
        }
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
                "annotations": STAY_ON_THE_NODE | annotations | self._runner_annotations(),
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
        """Tell the runner which job it is. Sandboxes go by these, so they replace the template's own."""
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

    def _namespace(self, queue_key: str) -> JSON:
        labels = {**self.site.namespace_labels, **self._labels(), COMPONENT_LABEL: ROLE_OF_QUEUE_KEY[queue_key]}
        metadata = {"name": self.namespaces[queue_key], "labels": labels, "annotations": self._annotations()}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}

    def _sandbox_permissions(self) -> list[JSON]:
        """The runner may read its own Job, for the class of its sandboxes, and work in its sandbox namespace."""
        priority_source = f"{self.job.id}-priority-source"
        own_job = {"apiGroups": ["batch"], "resources": ["jobs"], "resourceNames": [self.job.id], "verbs": ["get"]}
        objects = [
            self._object(ROLE, priority_source, "runners", rules=[own_job]),
            self._binding(priority_source, "runners", ROLE, priority_source),
        ]
        if self.site.sandbox_cluster_role:
            return [*objects, self._binding(self.job.id, "sandboxes", CLUSTER_ROLE, self.site.sandbox_cluster_role)]
        return [
            *objects,
            self._object(ROLE, self.job.id, "sandboxes", rules=_SANDBOX_RULES),
            self._binding(self.job.id, "sandboxes", ROLE, self.job.id),
        ]

    def _binding(self, name: str, queue_key: str, role_kind: Resource, role: str) -> JSON:
        runner = {"kind": "ServiceAccount", "name": self.service_account, "namespace": self.namespaces["runners"]}
        role_ref = {"apiGroup": role_kind.group, "kind": role_kind.kind, "name": role}
        return self._object(ROLE_BINDING, name, queue_key, roleRef=role_ref, subjects=[runner])

    def _local_queues(self) -> list[JSON]:
        if self.admission is None:
            return []
        return [
            {
                "apiVersion": LOCAL_QUEUE.api_version,
                "kind": LOCAL_QUEUE.kind,
                "metadata": {
                    "name": self.admission.local_queue,
                    "namespace": namespace,
                    "labels": {APP_NAME_LABEL: self.site.app_name},
                },
                "spec": {"clusterQueue": self.admission.published_queues.cluster_queues[queue_key]},
            }
            for queue_key, namespace in self.namespaces.items()
        ]

    def _object(self, kind: Resource, name: str, queue_key: str, **body: object) -> JSON:
        metadata = {
            "name": name,
            "namespace": self.namespaces[queue_key],
            "labels": self._labels(),
            "annotations": self._annotations(),
        }
        return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, **body}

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


def runner_among(objects: Iterable[JSON], job_id: str) -> JSON | None:
    return next((obj for obj in objects if (obj["kind"], name_of(obj)) == (JOB.kind, job_id)), None)


def is_submitted_here(job: JSON) -> bool:
    """Whether `submit` made the runner, and not another tool such as Hawk."""
    containers = dig(job, "spec", "template", "spec", "containers", default=())
    return any(each["name"] == "GATEHOUSE_JOB_ID" for runner in containers for each in runner.get("env") or ())


def without_admission(objects: Iterable[JSON], job_id: str) -> list[JSON]:
    """A stored release as it would have been with admission off."""

    def plain(obj: JSON) -> JSON:
        if obj["kind"] == NAMESPACE.kind:
            enrolling = (key for key in labels_of(obj) if key.endswith(tuple(QueueNames("").enrollment_labels(""))))
            return merged(obj, {"metadata": {"labels": dict.fromkeys(enrolling)}})
        if not runner_among([obj], job_id):
            return obj
        metadata = {
            "labels": {QUEUE_LABEL: None, PRIORITY_CLASS_LABEL: None},
            "annotations": {SANDBOX_ADMISSION_ANNOTATION: None},
        }
        template = obj["spec"]["template"] | {"spec": without_hook(obj["spec"]["template"]["spec"])}
        unqueued = merged(obj, {"metadata": metadata, "spec": {"suspend": None}})
        return unqueued | {"spec": unqueued["spec"] | {"template": template}}

    kept = (
        obj
        for obj in objects
        if obj["kind"] != LOCAL_QUEUE.kind and (obj["kind"], name_of(obj)) != (CONFIG_MAP.kind, HOOK)
    )
    return [*map(plain, kept)]
