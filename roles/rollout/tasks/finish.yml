---
- name: Switch off what this failed run switched on
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    state: disabled
    reason: a gate of the rollout failed
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  register: __kueue_undo
  when:
    - not __kueue_going
    - __kueue_toggle.switched_on | default(false) or __kueue_canary_switched_on | default(false)

- name: Sum up # noqa: run-once[task]
  run_once: true
  vars:
    __kueue_result: "{{ __kueue_run_plan | gatehouse.kueue.rollout_result(hostvars, ansible_check_mode, ansible_play_hosts) }}"
  block:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_rollout: "{{ __kueue_result }}"
        aggregate: false

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_result | gatehouse.kueue.rollout_lines }}"

- name: Fail where a gate failed
  ansible.builtin.fail:
    msg: "Stage {{ __kueue_failure.stage }} failed. {{ __kueue_failure.msg }}"
  when: __kueue_failure is defined
