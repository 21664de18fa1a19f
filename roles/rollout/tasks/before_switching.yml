---
- name: Rehearse in check mode
  check_mode: true
  diff: false
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Rehearse the toggle
      gatehouse.kueue.deployment:
        deployment: "{{ __kueue.deployment }}"
        state: "{{ 'enabled' if __kueue.admission_enabled else 'disabled' }}"
        namespaces: "{{ __kueue.namespaces }}"
        withdraw_unlisted: true
        local_queue: "{{ __kueue.local_queue }}"
        projects: "{{ __kueue.projects }}"
        project_queue_template: "{{ __kueue.project_queue_template }}"
        project_queue_overrides: "{{ __kueue.project_queue_overrides }}"
        resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
        planned_install: "{{ __kueue_step.planned_install or omit }}"
      changed_when: false
      when: __kueue_step.rehearse_toggle

    - name: Rehearse the canary
      ansible.builtin.import_tasks: live_checks.yml
      when: __kueue_step.rehearse_canary

- name: Announce the resume, so that a further rollback stops this run
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    state: resuming
    resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  when: __kueue_step.resumes
