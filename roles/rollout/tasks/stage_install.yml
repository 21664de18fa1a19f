---
- name: Install the controller
  ansible.builtin.import_role:
    name: gatehouse.kueue.controller
    tasks_from: install
    rolespec_validate: false # The preflight has checked the variables.

- name: Create the queues
  ansible.builtin.import_role:
    name: gatehouse.kueue.queues
    tasks_from: apply
    rolespec_validate: false # The preflight has checked the variables.

- name: Set up telemetry
  ansible.builtin.import_role:
    name: gatehouse.kueue.telemetry
    tasks_from: apply
    rolespec_validate: false # The preflight has checked the variables.
