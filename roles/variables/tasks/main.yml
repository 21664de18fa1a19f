---
- name: Check the variables that a rollout takes
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_strict: true
    __kueue_entry_points: [controller/main, queues/main, telemetry/main, admission/main, admission/rollback, variables/rollout]
