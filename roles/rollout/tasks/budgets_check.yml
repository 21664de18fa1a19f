---
- name: Check the variables and the fleet
  ansible.builtin.import_tasks: preflight.yml
  vars:
    __kueue_playbook: budgets

- name: Validate, and rehearse
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Validate the budgets
      ansible.builtin.import_tasks: validate.yml
      when: __kueue_step.validate

    - name: Rehearse the change
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
      vars:
        __kueue_quotas_only: true
        __kueue_rehearsing: true
      check_mode: true
      diff: false
      when: __kueue_step.quotas
