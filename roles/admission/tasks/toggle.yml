---
- name: Apply the admission toggle
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    state: "{{ __kueue.admission_state }}"
    namespaces: "{{ __kueue.namespaces }}"
    withdraw_unlisted: true
    local_queue: "{{ __kueue.local_queue }}"
    projects: "{{ __kueue.projects }}"
    project_queue_template: "{{ __kueue.project_queue_template }}"
    project_queue_overrides: "{{ __kueue.project_queue_overrides }}"
    namespace_prefix: "{{ __kueue.namespace_prefix }}"
    label_domain: "{{ __kueue.label_domain }}"
    external_submitter: "{{ __kueue.external_submitter }}"
    resume_after_rollback: "{{ __kueue_planned_resume | default(__kueue.resume_after_rollback) }}"
    reason: "{{ __kueue.reason or 'kueue_admission_enabled is ' ~ __kueue.admission_enabled | ternary('true', 'false', 'not set') }}"
    planned_install: "{{ __kueue_part.toggle.planned_install | default(omit, true) }}"
  register: __kueue_toggle
