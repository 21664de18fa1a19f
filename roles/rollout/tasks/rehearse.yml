---
- name: Rehearse, so that every refusal comes before the first write
  check_mode: true
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
      _mode: rehearsal
  when: "'install' in __kueue_part.stages"
  block:
    - name: Rehearse the install
      gatehouse.kueue.controller_release:
        settings: "{{ __kueue }}"
        staging: "{{ __kueue_part.staging or omit }}"

    - name: Rehearse the queues
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
        rolespec_validate: false # The preflight has checked the variables.

# Included, because most runs need none of it, and even a task that is skipped costs a process.
- name: Rehearse what switches admission on or tests it
  ansible.builtin.include_tasks: "{{ 'rehearse_telemetry.yml' if __kueue_part.rehearses_telemetry else 'rehearse_switching.yml' }}"
  when: >-
    __kueue_part.toggle.needs_rehearsal or __kueue_part.rehearses_canary or __kueue_part.toggle.resumes
    or __kueue_part.rehearses_telemetry
