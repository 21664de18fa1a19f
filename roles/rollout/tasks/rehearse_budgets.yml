---
- name: Validate the budgets
  ansible.builtin.import_tasks: stage_validate.yml
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
  when: "'validate' in __kueue_part.stages"

- name: Rehearse the change
  ansible.builtin.import_role:
    name: gatehouse.kueue.queues
    tasks_from: apply
    rolespec_validate: false # The preflight has checked the variables.
  vars:
    __kueue_quotas_only: true
  check_mode: true
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
      _mode: rehearsal
  when: __kueue_part.changes_quotas
