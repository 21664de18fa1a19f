---
- name: Run a stage, and halt every host if it fails
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Start stage {{ __kueue_stage }}
      ansible.builtin.include_tasks: "{{ __kueue_stage }}.yml"

    - name: Pass stage {{ __kueue_stage }}
      ansible.builtin.set_fact:
        __kueue_passed: "{{ __kueue_passed + [__kueue_stage] }}"
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        __kueue_failure:
          stage: "{{ __kueue_stage }}"
          msg: "{{ ansible_failed_result.msg | default('A task failed.') }}"

    - name: Halt the run
      ansible.builtin.set_fact:
        __kueue_run: "{{ __kueue_shared | combine({'halted': true}) }}"
      delegate_to: localhost
      delegate_facts: true
