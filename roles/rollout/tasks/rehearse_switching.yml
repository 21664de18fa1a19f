---
- name: Rehearse in check mode
  check_mode: true
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
      _mode: rehearsal
  block:
    - name: Rehearse the toggle
      gatehouse.kueue.deployment:
        deployment: "{{ __kueue.deployment }}"
        state: "{{ __kueue.admission_state }}"
        namespaces: "{{ __kueue.namespaces }}"
        withdraw_unlisted: true
        local_queue: "{{ __kueue.local_queue }}"
        projects: "{{ __kueue.projects }}"
        project_queue_template: "{{ __kueue.project_queue_template }}"
        project_queue_overrides: "{{ __kueue.project_queue_overrides }}"
        resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
        planned_install: "{{ __kueue_part.toggle.planned_install or omit }}"
      when: __kueue_part.toggle.needs_rehearsal

    - name: Rehearse the canary
      ansible.builtin.import_tasks: live_checks.yml
      when: __kueue_part.rehearses_canary

- name: Announce the resume, so that a further rollback stops this run
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    cluster_id: "{{ __kueue_seen.cluster_id }}"
    state: resuming
    resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
  when: __kueue_part.toggle.resumes
