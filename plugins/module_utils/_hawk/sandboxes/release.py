"""From the chart's rendered output to exactly the objects that a sandbox release applies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from ..._base.documents import require_plain
from ..._base.errors import Refused, raise_faults
from ..._base.names import COMPONENT_LABEL, name_faults
from ..._base.objects import JSON, annotations_of, dig, fingerprint, is_terminating, labels_of, merged
from ..._kueue.kinds import JOB
from ..._kueue.labels import PRIORITY_CLASS_LABEL, QUEUE_LABEL
from ..job_names import EVAL_SET, RUNNER_POD_LABEL, STAY_ON_THE_NODE, Site, job_id_faults
from .resources import DEFAULT_LIMIT_RATIO, undercharge_faults, with_bounded_resources
from .rules import admission_faults, declared_services, is_service, release_faults

_LONGEST_RELEASE_NAME = 53


@dataclass(frozen=True)
class Sandbox:
    """One sandbox of one job. Only `name` and `values` may come from that job's user."""

    site: Site
    job_id: str
    name: str
    values: JSON
    max_limit_ratio: int = DEFAULT_LIMIT_RATIO
    runner_pod: str | None = None

    def __post_init__(self) -> None:
        require_plain(self.values, "values")
        custom_chart = "The values name a chart. Only the standard chart can be installed; remove the key chart."
        numeric_name = f"name is {self.name!r}, which the chart would write as a number. Add a letter."
        raise_faults(
            job_id_faults("job_id", self.job_id),
            name_faults("name", self.name, _LONGEST_RELEASE_NAME),
            [numeric_name] if self.name.isdigit() else [],
            [custom_chart] if "chart" in self.values else [],
            [] if self.max_limit_ratio > 0 else [f"max_limit_ratio is {self.max_limit_ratio}. Use 1 or more."],
        )

    @property
    def namespace(self) -> str:
        return self.site.sandbox_namespace(self.job_id)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.values)

    def require_runner(self, job: JSON | None) -> JSON:
        """The Job, if it is this sandbox's runner and may still start one."""
        subject = f"Job {self.site.runner_namespace(self.job_id)}/{self.job_id}"
        labels = labels_of(job)
        if job is None:
            problem = "does not exist. Check job_id and namespace_prefix"
        elif labels.get(self.site.labels.job_id) != self.job_id:
            problem = f"lacks the label {self.site.labels.job_id}={self.job_id}. Check label_domain"
        elif labels.get(self.site.labels.deployment, self.site.deployment) != self.site.deployment:
            problem = f"belongs to the deployment {labels[self.site.labels.deployment]}. Check deployment"
        elif labels.get(self.site.key("job-type")) != EVAL_SET:
            problem = "is not an eval-set or a human-eval, so it has no sandbox namespace. Submit it as one of those"
        elif JOB.ending(job) or is_terminating(job):
            problem = "has ended, so nothing would remove its sandboxes. Resume the job first"
        elif labels.get(QUEUE_LABEL) and not labels.get(PRIORITY_CLASS_LABEL):
            problem = f"has a queue but no priority class. Give it the label {PRIORITY_CLASS_LABEL}"
        else:
            return job
        raise Refused(f"Sandbox {self.name} was not installed: {subject} {problem}.")

    def objects(self, rendered: Sequence[object], runner: JSON) -> list[JSON]:
        """Turn the rendered chart into the objects to apply, or raise InvalidInput with all that is refused."""
        raise_faults(release_faults(rendered, self.namespace))
        objects = cast("list[JSON]", list(rendered))
        if queue_labels := queue_labels_of(runner):
            raise_faults(admission_faults(objects, declared_services(self.values)))
            ratio = self.max_limit_ratio
            objects = [with_bounded_resources(obj, ratio) if is_service(obj) else obj for obj in objects]
            raise_faults(fault for obj in filter(is_service, objects) for fault in undercharge_faults(obj, ratio))
        job_labels = self._job_labels(runner)
        service_labels = queue_labels | ({RUNNER_POD_LABEL: self.runner_pod} if self.runner_pod else {})
        return [self._stamped(obj, job_labels | (service_labels if is_service(obj) else {})) for obj in objects]

    def _job_labels(self, runner: JSON) -> dict[str, str]:
        inherited = [self.site.key(name) for name in ("job-id", "job-type", "eval-set-id", "created-by")]
        return {COMPONENT_LABEL: "sandbox", "app.kubernetes.io/part-of": "inspect-ai"} | {
            key: value for key, value in labels_of(runner).items() if key in inherited
        }

    def _stamped(self, obj: JSON, labels: dict[str, str]) -> JSON:
        stamped = merged(obj, {"metadata": {"namespace": self.namespace, "labels": labels}})
        if not is_service(obj):
            return stamped
        annotations = STAY_ON_THE_NODE | annotations_of(dig(obj, "spec", "template"))
        return merged(stamped, {"spec": {"template": {"metadata": {"labels": labels, "annotations": annotations}}}})


def queue_labels_of(obj: JSON) -> dict[str, str]:
    """The queue and the class of a Job or a StatefulSet. Empty if it is not under admission."""
    labels = labels_of(obj)
    keys = (QUEUE_LABEL, PRIORITY_CLASS_LABEL) if labels.get(QUEUE_LABEL) else ()
    return {key: labels[key] for key in keys if key in labels}
