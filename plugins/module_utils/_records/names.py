"""Every name and label, derived in one place. With the default prefix and domain they are Hawk's."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._base.names import MANAGER, as_dns_label, is_dns_name, name_faults, shortened

DEFAULT_NAME_PREFIX = "hawk"
DEFAULT_LABEL_DOMAIN = "inspect-ai.metr.org"
DEFAULT_NAMESPACE_PREFIX = "inspect"
DEFAULT_CONTROLLER_NAMESPACE = "kueue-system"

# The queues that `submit` uses. Any other queue has a role of its own name.
ROLE_OF_QUEUE_KEY = {"runners": "runner", "sandboxes": "sandbox"}
QUEUE_KEY_OF_ROLE = {role: queue_key for queue_key, role in ROLE_OF_QUEUE_KEY.items()}
DEFAULT_FLAVOR = "default"
RESTART_CHECK = "restart"
PRIORITY_VALUES = {"low": -100, "medium": 0, "high": 100}


RECORD_LABEL = f"{MANAGER}/record"
STANDING_LABEL = f"{MANAGER}/standing-for"
SERVICES_LABEL = f"{MANAGER}/services"
OLDER_WORK_ANNOTATION = f"{MANAGER}/older-work"
# On a namespace whose switch is listed in the webhooks, where an admission policy cannot see it.
SWITCH_LISTED_LABEL = f"{MANAGER}/switch-in-webhooks"
# On a namespace that is taken out again when it leaves kueue_namespaces.
LISTED_LABEL = f"{MANAGER}/listed"
# On a namespace while its LocalQueues are being changed.
CLOSED_LABEL = f"{MANAGER}/closed"
MOVING_ANNOTATION = f"{MANAGER}/moving"
# On a ServiceMonitor with which Prometheus scrapes by its own token.
OWN_TOKEN_ANNOTATION = f"{MANAGER}/own-token"
# On an object of kueue_manifests or kueue_cohorts.
MANIFEST_LABEL = f"{MANAGER}/manifest"
CANARY_LABEL = f"{MANAGER}/canary"
# The controllerName of the AdmissionCheck that gated_job approves.
RESTART_CONTROLLER = f"{MANAGER}/restart"

NO_REASON = "no reason given"
# What the log and a hold keep of a reason.
LONGEST_REASON = 1000

_LONGEST_NAMESPACE_PREFIX = 46
_LONGEST_NAME_PREFIX = 40
# After any prefix it leaves a name that can be a label's value.
LONGEST_SUFFIX = 63 - _LONGEST_NAME_PREFIX - 1


@dataclass(frozen=True)
class QueueNames:
    """The names that start with kueue_name_prefix."""

    prefix: str = DEFAULT_NAME_PREFIX

    @property
    def managed_label(self) -> str:
        return f"{self.prefix}-admission-managed"

    @property
    def role_label(self) -> str:
        return f"{self.prefix}-admission-role"

    @property
    def flavor(self) -> str:
        return self.prefixed(DEFAULT_FLAVOR)

    @property
    def restart_check(self) -> str:
        return self.prefixed(RESTART_CHECK)

    def prefixed(self, name: str) -> str:
        return f"{self.prefix}-{name}"

    def unprefixed(self, name: str) -> str:
        return name.removeprefix(self.prefixed(""))

    def cluster_queue(self, queue_key: str) -> str:
        return self.prefixed(queue_key)

    def priority_class(self, priority: str) -> str:
        return self.prefixed(priority)

    def enrollment_labels(self, role: str) -> dict[str, str]:
        return {self.managed_label: "true", self.role_label: role}


@dataclass(frozen=True)
class JobLabels:
    """The label keys under kueue_label_domain."""

    domain: str = DEFAULT_LABEL_DOMAIN

    @property
    def job_id(self) -> str:
        return f"{self.domain}/job-id"

    @property
    def deployment(self) -> str:
        return f"{self.domain}/deployment"

    @property
    def submitter(self) -> str:
        return f"{self.domain}/submitter"

    @property
    def created_by(self) -> str:
        return f"{self.domain}/created-by"


def has_runner_queues(queue_keys: Iterable[str]) -> bool:
    """Whether a cluster with these queues runs Hawk's kind of job. Any other is told nothing of sandboxes."""
    return any(key in ROLE_OF_QUEUE_KEY for key in queue_keys)


def role_of(queue_key: str) -> str:
    return ROLE_OF_QUEUE_KEY.get(queue_key, queue_key)


def queue_key_of(role: str) -> str:
    return QUEUE_KEY_OF_ROLE.get(role, role)


def submitter_hash(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()[:40]


def created_by(subject: str) -> str:
    """The readable form of a subject. Different subjects can share it."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", subject)[:63].strip("_-.")


def runner_namespace(prefix: str, job_id: str) -> str:
    prefix = as_dns_label(prefix)
    return f"{prefix}-{shortened(as_dns_label(job_id), 60 - len(prefix))}"


def sandbox_namespace(prefix: str, job_id: str) -> str:
    return f"{runner_namespace(prefix, job_id)}-s"


def is_system_namespace(name: str) -> bool:
    return name.startswith("kube-") or name == RECORD_NAMESPACE


def namespace_prefix_faults(variable: str, value: object) -> list[str]:
    return name_faults(variable, value, _LONGEST_NAMESPACE_PREFIX)


def name_prefix_faults(variable: str, value: object) -> list[str]:
    return name_faults(variable, value, _LONGEST_NAME_PREFIX)


def label_domain_faults(variable: str, value: str) -> list[str]:
    if is_dns_name(value):
        return []
    return [f"{variable} is {value!r}. Use a lower-case DNS name without a slash, such as 'jobs.example.org'."]


# Not configurable: two inventories that disagree must still find each other's records.
RECORD_NAMESPACE = "gatehouse-kueue"


# Its value is the format's version.
PROJECT_QUEUE_LABEL = f"{MANAGER}/project-queue"
