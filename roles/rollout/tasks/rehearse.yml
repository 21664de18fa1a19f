---
- name: Rehearse in check mode
  check_mode: true
  diff: false
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Rehearse the install
      gatehouse.kueue.controller_release:
        settings: "{{ __kueue }}"
        staging: "{{ __kueue_step.staging or omit }}"
      changed_when: false
      when: __kueue_step.install

    - name: Rehearse the queues
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
      vars:
        __kueue_rehearsing: true
      when: __kueue_step.rehearse_queues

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
