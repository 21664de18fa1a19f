---
# Described in roles/variables/meta/argument_specs.yml.
kueue_production: true
kueue_acknowledge_limits: false
kueue_rollout_stage: expand
kueue_rollout_batch_size: 5
kueue_account_limits: {}
kueue_aws_region: ""
kueue_node_autoscaler: false
kueue_canary_image: registry.k8s.io/pause:3.10
kueue_canary_pod: {}
kueue_canary_sandbox_values: {}
kueue_canary_outage_drill: false
kueue_canary_tasks: ""
kueue_canary_timeout: 300
kueue_plan_at: ""
kueue_plan_jobs: []
kueue_plan_json: ""
kueue_plan_fail_on_changes: false
kueue_plan_offline: false
