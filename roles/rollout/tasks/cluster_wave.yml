---
# The callback brief makes a heading of __kueue_stage.
- name: Run the stages of one cluster, and halt every host if one fails
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
  block:
    - name: Stage install
      ansible.builtin.include_tasks: stage_install.yml
      vars:
        __kueue_stage: install
      register: __kueue_began_install
      when: "'install' in __kueue_part.stages and __kueue_going"

    - name: Stage validate
      ansible.builtin.include_tasks: stage_validate.yml
      vars:
        __kueue_stage: validate
      register: __kueue_began_validate
      when: "'validate' in __kueue_part.stages and __kueue_going"

    - name: Stage canary
      ansible.builtin.include_tasks: stage_canary.yml
      vars:
        __kueue_stage: canary
      register: __kueue_began_canary
      when: "'canary' in __kueue_part.stages and __kueue_going"
  rescue:
    - name: Halt
      ansible.builtin.import_tasks: halt.yml
