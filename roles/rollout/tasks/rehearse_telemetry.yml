---
- name: Rehearse the telemetry, of which something would go
  ansible.builtin.import_role:
    name: gatehouse.kueue.telemetry
    tasks_from: apply
    rolespec_validate: false # The preflight has checked the variables.
  check_mode: true
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
      _mode: rehearsal

- name: Rehearse what switches admission on or tests it
  ansible.builtin.import_tasks: rehearse_switching.yml
