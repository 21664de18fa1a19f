---
# Described in roles/admission/meta/argument_specs.yml.
kueue_admission_enabled: null
kueue_namespaces: []
kueue_local_queue: default
kueue_projects: {}
kueue_project_queue_template: ma-{project}
kueue_project_queue_overrides: {}
kueue_namespace_prefix: inspect
kueue_label_domain: inspect-ai.metr.org
kueue_external_submitter: false
kueue_resume_after_rollback: []
kueue_confirm_external_submitter_off: false
