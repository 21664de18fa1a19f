---
- name: Install
  ansible.builtin.include_tasks: gate.yml
  vars:
    __kueue_stage: install
  when: __kueue_step.install and __kueue_going

- name: Validate
  ansible.builtin.include_tasks: gate.yml
  vars:
    __kueue_stage: validate
  when: __kueue_step.validate and __kueue_going

- name: Canary
  ansible.builtin.include_tasks: gate.yml
  vars:
    __kueue_stage: canary
  when: __kueue_step.canary and __kueue_going
