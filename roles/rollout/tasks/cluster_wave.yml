---
- name: Run the stages of one cluster, and halt every host if one fails
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Stage install
      ansible.builtin.include_tasks: install.yml
      register: __kueue_began_install
      when: __kueue_step.install and __kueue_going

    - name: Stage validate
      ansible.builtin.include_tasks: validate.yml
      register: __kueue_began_validate
      when: __kueue_step.validate and __kueue_going

    - name: Stage canary
      ansible.builtin.include_tasks: canary.yml
      register: __kueue_began_canary
      when: __kueue_step.canary and __kueue_going
  rescue:
    - name: Halt
      ansible.builtin.import_tasks: halt.yml
