---
- name: Switch the canary deployment on
  ansible.builtin.import_role:
    name: gatehouse.kueue.admission
    tasks_from: toggle
    rolespec_validate: false # The preflight has checked the variables.
  when: __kueue_part.is_canary

- name: Run the live checks
  ansible.builtin.import_tasks: live_checks.yml

- name: Go on after the live checks, if there is more to do
  ansible.builtin.include_tasks: after_live_checks.yml
  when: __kueue_canary.ran or __kueue_toggle.switched_on | default(false) or __kueue.telemetry_cloudwatch_log_group != ''
