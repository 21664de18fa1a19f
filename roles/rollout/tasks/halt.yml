---
- name: Note the failure
  ansible.builtin.set_fact:
    __kueue_failure:
      stage: "{{ hostvars[inventory_hostname] | gatehouse.kueue.stages_begun | last }}"
      msg: "{{ ansible_failed_result.msg | default('A task failed.') }}"

- name: Halt the run
  ansible.builtin.set_fact:
    __kueue_run: "{{ __kueue_shared | combine({'halted': true}) }}"
  delegate_to: localhost
  delegate_facts: true
