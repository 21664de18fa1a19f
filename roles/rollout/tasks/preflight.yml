---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_strict: "{{ __kueue_playbook != 'budgets' }}"
    __kueue_entry_points:
      - controller/main
      - queues/main
      - telemetry/main
      - admission/main
      - admission/rollback
      - variables/rollout
      - "{{ 'variables/plan' if __kueue_playbook == 'plan' else 'variables/rollout' }}"

# Someone may switch the current context during the run, so every later task is given this cluster_id.
- name: Identify the cluster and read its records
  gatehouse.kueue.deployment_info:
    deployment: "{{ __kueue.deployment }}"
    rebuilding: true
  register: __kueue_seen
  when: not __kueue.plan_offline | default(false)

- name: Decide who does what, and in which order # noqa: run-once[task]
  ansible.builtin.set_fact:
    __kueue_run:
      agenda: >-
        {{ ansible_play_hosts
           | gatehouse.kueue._per_host(hostvars, settings='__kueue', seen='__kueue_seen')
           | gatehouse.kueue._agenda(__kueue_playbook, check_mode=ansible_check_mode) }}
      halted: false
  run_once: true
  delegate_to: localhost
  delegate_facts: true
  register: __kueue_decided

- name: Refuse a run that breaks the rules # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __kueue_agenda.refusal }}"
  run_once: true
  when: __kueue_agenda.refusal is string
