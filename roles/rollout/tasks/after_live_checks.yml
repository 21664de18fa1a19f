---
- name: Note what the canary stage switched on
  ansible.builtin.set_fact:
    __kueue_canary_switched_on: "{{ __kueue_toggle.switched_on }}"
  when: __kueue_part.is_canary

- name: Check the metric filter
  ansible.builtin.include_role:
    name: gatehouse.kueue.telemetry
    tasks_from: cloudwatch
  when: __kueue.telemetry_cloudwatch_log_group != ''

- name: Run your own checks
  ansible.builtin.include_tasks: "{{ __kueue.canary_tasks }}"
  when: __kueue.canary_tasks != '' and __kueue_canary.ran

- name: Remember that the canary passed
  gatehouse.kueue.canary:
    deployment: "{{ __kueue.deployment }}"
    state: remembered
    fingerprint: "{{ __kueue_canary.fingerprint }}"
  when: __kueue_canary.ran
