---
- name: Check the controller's health and capacity
  gatehouse.kueue.controller_info:
  register: __kueue_health
  when: __kueue.admission_enabled and not ansible_check_mode

- name: Stop at an unhealthy controller
  ansible.builtin.fail:
    msg: "{{ __kueue_health.faults | join(' ') }}"
  when: not __kueue_health.healthy | default(true)

- name: Switch this deployment
  ansible.builtin.include_role:
    name: gatehouse.kueue.admission
    tasks_from: toggle
  when: not __kueue_step.is_canary
