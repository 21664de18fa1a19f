"""What the operator asked for, in the kueue_* variables."""

from .._base.objects import JSON

PREFIX = "kueue_"


class Settings:
    """One deployment's variables, typed and without their prefix, as the `settings` action returns them.

    The roles' argument specs hold the descriptions and defaults. The fields are the variables that Python reads. A run
    evaluates only the variables of its own roles, so that a broken budget cannot stop a rollback: see `has`.
    """

    deployment: str
    cluster_owner: bool
    enabled: bool
    name_prefix: str
    queues: JSON
    cohorts: JSON
    priority_classes: JSON
    manifests: object
    guardrails: object
    shapes: JSON
    chart_ref: str
    chart_version: str
    allow_untested_version: bool
    integrations: list[str]
    gated_job_kinds: list[str]
    controller_namespace: str
    controller_replicas: int | None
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
    controller_timeout: int
    controller_lease_seconds: int
    controller_external: bool
    acknowledge_broken_promises: list[str]
    helm_binary: str
    backup_path: str

    admission_enabled: bool
    namespace_prefix: str
    label_domain: str
    local_queue: str
    external_submitter: bool
    namespaces: list[JSON]
    projects: JSON
    project_queue_template: str
    project_queue_overrides: JSON
    resume_after_rollback: list[str]

    production: bool
    acknowledge_limits: bool
    rollout_stage: str
    rollout_batch_size: int
    canary_outage_drill: bool

    telemetry_datadog: str
    telemetry_prometheus: str
    telemetry_prometheus_labels: JSON
    telemetry_wait_alert_seconds: int

    node_autoscaler: bool
    job_ids: list[str]
    job_subject: object
    status_top: int
    status_forecast: bool
    status_json: str
    status_html: str

    def __init__(self, values: JSON) -> None:
        vars(self).update(values)

    def has(self, name: str) -> bool:
        """Whether this run evaluated the variable. Reading one that it did not is an AttributeError."""
        return name in vars(self)

    @property
    def manages_kueue(self) -> bool:
        """Whether this deployment sets up its cluster's queues, under its own Kueue or under someone else's."""
        return any(vars(self).get(name) for name in ("enabled", "controller_external"))

    @property
    def wanted_replicas(self) -> int:
        """How many controller Pods run. Production has a spare, since enrolled namespaces take no work without one."""
        if self.controller_replicas is not None:
            return self.controller_replicas
        return 2 if self.production else 1

    @property
    def wants_disruption_budget(self) -> bool:
        if self.controller_disruption_budget is not None:
            return self.controller_disruption_budget
        return self.production and self.wanted_replicas > 1

    @property
    def derived(self) -> JSON:
        """What tasks need beside the variables themselves."""
        replicas = {"wanted_replicas": self.wanted_replicas} if self.has("controller_replicas") else {}
        return {"manages_kueue": self.manages_kueue} | replicas

    @property
    def has_default_charges(self) -> bool:
        """Whether Kueue is known to charge Pods unaltered. If not, only `validate` can hold shapes against budgets."""
        is_ours = self.has("controller_config") and not self.controller_external
        return is_ours and "resources" not in self.controller_config
