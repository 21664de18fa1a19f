---
argument_specs:
  main:
    short_description: Set up, or remove, the telemetry that the variables ask for
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_cluster_owner:
        description: Whether this is the one deployment that owns its cluster.
        type: bool
        default: false
      kueue_telemetry_datadog:
        description: The service account of Datadog's node Agent, as namespace/name. Owners only.
        type: str
        default: ""
      kueue_telemetry_prometheus:
        description: Prometheus' service account, as namespace/name. Owners only.
        type: str
        default: ""
      kueue_telemetry_prometheus_labels:
        description: The labels by which that Prometheus selects ServiceMonitors and PrometheusRules.
        type: dict
        default: {}
      kueue_telemetry_wait_alert_seconds:
        description: Alert when work has waited longer than this.
        type: int
        default: 3600
      kueue_telemetry_cloudwatch_log_group:
        description:
          - The log group that receives the submission guard's events, and the failed checks of a project's queue.
          - The guard's are counted by the dimensions Decision and Deployment, and never by user.
        type: str
        default: ""
      kueue_telemetry_cloudwatch_namespace:
        description: The CloudWatch namespace of the metric.
        type: str
        default: Kueue
      kueue_telemetry_cloudwatch_region:
        description: The log group's region. Empty means the ambient one.
        type: str
        default: ""
      kueue_confirm_remove:
        description: Confirms that a scraper or the labels may go because their variable is empty.
        type: bool
        default: false
