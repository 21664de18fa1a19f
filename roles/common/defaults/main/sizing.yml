---
# Described in roles/sizing/meta/argument_specs.yml.
kueue_sizing_jobs: 100
kueue_sizing_pods: 9900
kueue_sizing_namespaces: 200
kueue_sizing_hold_seconds: 1200
kueue_sizing_restart: true
kueue_sizing_healthy_seconds: 600
kueue_sizing_confirm: []
kueue_sizing_clean_up_only: false
kueue_sizing_timeout: 600
kueue_sizing_interval: 10
