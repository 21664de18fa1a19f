---
- name: Check the controller's health and capacity
  gatehouse.kueue.controller_info:
    require_healthy: true
  when: __kueue.admission_enabled is true and not ansible_check_mode

# The canary deployment too: if it was rolled back meanwhile, this stops the run.
- name: Switch this deployment
  ansible.builtin.import_role:
    name: gatehouse.kueue.admission
    tasks_from: toggle
    rolespec_validate: false # The preflight has checked the variables.
