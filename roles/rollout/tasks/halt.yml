---
- name: Note the failure
  ansible.builtin.set_fact:
    __kueue_failure:
      stage: >-
        {{ {'install': __kueue_began_install | default(none), 'validate': __kueue_began_validate | default(none),
            'canary': __kueue_began_canary | default(none), 'expand': __kueue_began_expand | default(none)}
           | gatehouse.kueue._stages_begun | last }}
      msg: "{{ ansible_failed_result.msg | default('A task failed.') }}"

- name: Halt the run
  ansible.builtin.set_fact:
    __kueue_run: "{{ __kueue_shared | combine({'halted': true}) }}"
  delegate_to: localhost
  delegate_facts: true
