---
# Described in roles/submit/meta/argument_specs.yml.
kueue_job_id: ""
kueue_job_type: ""
kueue_job_subject: ""
kueue_job_template: {}
kueue_job_priority: ""
kueue_job_force: null
kueue_job_email: ""
kueue_job_human: ""
kueue_job_resources: []
kueue_job_file: ""
kueue_submission_guard_enabled: false
kueue_max_outstanding_jobs_per_user: 128
kueue_submission_event_log: ""
kueue_submission_timeout: 180
kueue_sandbox_cluster_role: ""
kueue_sandbox_admission: service
kueue_runner_hook: true
