---
# Described in roles/usage/meta/argument_specs.yml.
kueue_usage_prometheus_url: ""
kueue_usage_prometheus_token: ""
kueue_usage_prometheus_username: ""
kueue_usage_prometheus_password: ""
kueue_usage_prometheus_ca_cert: ""
kueue_usage_prometheus_tenant: ""
kueue_usage_prometheus_aws_region: ""
kueue_usage_by: []
kueue_prices: {}
kueue_usage_labels: {}
kueue_usage_period: 7d
kueue_usage_start: ""
kueue_usage_end: ""
kueue_usage_csv: ""
kueue_usage_timeout: 120
