---
# Described in roles/incident/meta/argument_specs.yml.
kueue_drain_scope: deployment
kueue_drain_until: empty
kueue_drain_timeout: 3600
kueue_drain_interval: 5
kueue_hold: true
kueue_hold_queues: []
kueue_job_ids: []
kueue_jobs_select: {}
kueue_jobs_action: list
kueue_jobs_priority: ""
kueue_jobs_at_most: 10
kueue_jobs_timeout: 180
kueue_user_label: ""
kueue_delete_timeout: 180
kueue_janitor_grace_seconds: 3600
kueue_janitor_free_sandboxes: true
kueue_janitor_image: ""
kueue_janitor_schedule: "*/5 * * * *"
kueue_janitor_pod: {}
kueue_uninstall_confirm: []
kueue_backup_path: .
