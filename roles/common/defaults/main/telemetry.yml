---
# Described in roles/telemetry/meta/argument_specs.yml.
kueue_telemetry_datadog: ""
kueue_telemetry_prometheus: ""
kueue_telemetry_prometheus_labels: {}
kueue_telemetry_wait_alert_seconds: 3600
kueue_telemetry_cloudwatch_log_group: ""
kueue_telemetry_cloudwatch_namespace: Kueue
kueue_telemetry_cloudwatch_region: ""
