---
# Described in roles/queues/meta/argument_specs.yml.
kueue_queues: {}
kueue_flavors: {}
kueue_cohorts: {}
kueue_quota_windows: []
kueue_priority_classes: {}
kueue_manifests: []
kueue_guardrails: null
kueue_shapes: {}
kueue_timekeeper: auto
kueue_timekeeper_image: python:3.13-slim
kueue_timekeeper_minutes: 1
kueue_timekeeper_pod: {}
kueue_timekeeper_prometheus_url: ""
kueue_adopt_queues: false
kueue_confirm_overwrite_quotas: false
kueue_confirm_evict_work: false
kueue_confirm_remove: false
kueue_confirm_strand_work: false
kueue_confirm_exceed_budget: false
