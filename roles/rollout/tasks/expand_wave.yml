---
- name: Run the last stage, and halt every host if it fails
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Stage expand
      ansible.builtin.include_tasks: expand.yml
      register: __kueue_began_expand
      when: __kueue_step.expand and __kueue_going
  rescue:
    - name: Halt
      ansible.builtin.import_tasks: halt.yml
