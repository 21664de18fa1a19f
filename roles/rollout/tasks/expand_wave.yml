---
- name: Expand
  ansible.builtin.include_tasks: gate.yml
  vars:
    __kueue_stage: expand
  when: __kueue_step.expand and __kueue_going
