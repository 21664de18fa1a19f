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
      register: __kueue_rehearsed_release

    - name: Rehearse the queues
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
        rolespec_validate: false # The preflight has checked the variables.

# Included, because most runs need none of it, and even a task that is skipped costs a process.
- name: Rehearse the rest
  ansible.builtin.include_tasks: rehearse_rest.yml
  when: >-
    __kueue_part.toggle.needs_rehearsal or __kueue_part.rehearses_canary or __kueue_part.toggle.resumes
    or __kueue_part.rehearses_telemetry or __kueue_is_fleet
