"""What the operator asked for, in the kueue_* variables.

A run evaluates only the variables of its own roles, so that a broken budget cannot stop a rollback. Each type here is
therefore one role's share of them, and exists only with all of its fields. The fields are the variables that Python
reads, without their prefix. The roles' argument specs hold the descriptions and defaults.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Self

from .._base.objects import JSON
from .._kueue.kinds import DEFAULT_FRAMEWORKS

PREFIX = "kueue_"


@dataclass(frozen=True)
class HostSettings:
    """What every run evaluates."""

    deployment: str

    @classmethod
    def of(cls, values: JSON) -> Self:
        """Take this type's fields from the values that the `settings` action returns."""
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    @classmethod
    def if_evaluated(cls, values: JSON) -> Self | None:
        """Take this type's fields from the values, or return None if this run's roles do not need these variables."""
        return cls.of(values) if all(field.name in values for field in fields(cls)) else None


@dataclass(frozen=True)
class OwnerSettings(HostSettings):
    """What the controller and the queues both depend on."""

    cluster_owner: bool
    enabled: bool
    controller_external: bool
    controller_timeout: int
    name_prefix: str
    queues: JSON
    flavors: JSON
    cohorts: JSON
    manifests: object

    @property
    def manages_kueue(self) -> bool:
        """Whether this deployment sets up its cluster's queues, under its own Kueue or under someone else's."""
        return self.enabled or self.controller_external


@dataclass(frozen=True)
class QueueSettings(OwnerSettings):
    quota_windows: list[JSON]
    priority_classes: JSON
    guardrails: object
    shapes: JSON


@dataclass(frozen=True)
class ReplicaSettings(HostSettings):
    production: bool
    controller_replicas: int | None

    @property
    def wanted_replicas(self) -> int:
        """How many controller Pods run. Production has a spare, since enrolled namespaces take no work without one."""
        if self.controller_replicas is not None:
            return self.controller_replicas
        return 2 if self.production else 1


@dataclass(frozen=True)
class ControllerSettings(OwnerSettings, ReplicaSettings):
    chart_ref: str
    chart_version: str
    allow_untested_version: bool
    integrations: list[str] | None
    gated_job_kinds: list[str]
    controller_namespace: str
    controller_disruption_budget: bool | None
    visibility_api: bool
    controller_resources: JSON
    controller_image_repository: str
    controller_node_selector: JSON
    controller_tolerations: list[JSON]
    controller_priority_class: str
    controller_feature_gates: JSON
    controller_config: JSON
    controller_values: JSON
    controller_lease_seconds: int
    acknowledge_broken_promises: list[str]
    helm_binary: str
    backup_path: str

    @property
    def wanted_integrations(self) -> list[str]:
        return [*DEFAULT_FRAMEWORKS] if self.integrations is None else self.integrations

    @property
    def wants_disruption_budget(self) -> bool:
        if self.controller_disruption_budget is not None:
            return self.controller_disruption_budget
        return self.production and self.wanted_replicas > 1

    @property
    def has_default_charges(self) -> bool:
        """Whether Kueue is known to charge Pods unaltered. If not, only `validate` can check shapes against budgets."""
        return not self.controller_external and "resources" not in self.controller_config


@dataclass(frozen=True)
class ProjectSettings(HostSettings):
    projects: JSON
    project_queue_template: str
    project_queue_overrides: JSON


@dataclass(frozen=True)
class AdmissionSettings(ProjectSettings):
    admission_enabled: bool | None
    namespace_prefix: str
    label_domain: str
    local_queue: str
    external_submitter: bool
    namespaces: list[JSON]
    resume_after_rollback: list[str]

    @property
    def wants_admission(self) -> bool:
        return self.admission_enabled is True

    @property
    def admission_state(self) -> str:
        """The state for the module deployment. Only an explicit false switches admission off."""
        return {True: "enabled", False: "disabled", None: "unstated"}[self.admission_enabled]


@dataclass(frozen=True)
class TelemetrySettings(HostSettings):
    telemetry_datadog: str
    telemetry_prometheus: str
    telemetry_prometheus_labels: JSON
    telemetry_wait_alert_seconds: int


@dataclass(frozen=True)
class TimekeeperSettings(HostSettings):
    timekeeper: str
    timekeeper_image: str
    timekeeper_minutes: int
    timekeeper_pod: JSON
    status_publish: bool
    status_publish_limit: int


@dataclass(frozen=True)
class Settings(ControllerSettings, QueueSettings, AdmissionSettings, TelemetrySettings, TimekeeperSettings):
    """All that the inventory wants of a deployment's cluster."""

    node_autoscaler: bool


@dataclass(frozen=True)
class RolloutSettings(Settings):
    acknowledge_limits: bool
    rollout_stage: str
    rollout_batch_size: int
    canary_outage_drill: bool


@dataclass(frozen=True)
class StatusSettings(HostSettings):
    node_autoscaler: bool
    job_ids: list[str]
    job_subject: object
    user_label: str
    status_top: int
    status_changes: int
    status_forecast: bool
    status_publish: bool
    status_publish_limit: int
    status_json: str
    status_html: str


def derived_values(values: JSON) -> JSON:
    """What tasks need beside the variables themselves."""
    derived: JSON = {}
    if owner := OwnerSettings.if_evaluated(values):
        derived["manages_kueue"] = owner.manages_kueue
    if replicas := ReplicaSettings.if_evaluated(values):
        derived["wanted_replicas"] = replicas.wanted_replicas
    if admission := AdmissionSettings.if_evaluated(values):
        derived["admission_state"] = admission.admission_state
    return derived
