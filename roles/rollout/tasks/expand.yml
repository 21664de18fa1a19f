---
- name: Check the controller's health and capacity
  gatehouse.kueue.controller_info:
  register: __kueue_health
  when: __kueue.admission_enabled and not ansible_check_mode

- name: Stop at an unhealthy controller
  ansible.builtin.fail:
    msg: "{{ __kueue_health.faults | join(' ') }}"
  when: not __kueue_health.healthy | default(true)

- name: Note what the canary stage switched on
  ansible.builtin.set_fact:
    __kueue_canary_switched_on: "{{ __kueue_toggle.switched_on }}"
  when: __kueue_step.is_canary

# The canary deployment too: if it was rolled back meanwhile, this stops the run.
- name: Switch this deployment
  ansible.builtin.import_role:
    name: gatehouse.kueue.admission
    tasks_from: toggle
