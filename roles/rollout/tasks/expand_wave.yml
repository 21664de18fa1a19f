---
# The callback brief makes a heading of __kueue_stage.
- name: Run the last stage, and halt every host if it fails
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
  block:
    - name: Stage expand
      ansible.builtin.include_tasks: stage_expand.yml
      vars:
        __kueue_stage: expand
      register: __kueue_began_expand
      when: "'expand' in __kueue_part.stages and __kueue_going"
  rescue:
    - name: Halt
      ansible.builtin.import_tasks: halt.yml
