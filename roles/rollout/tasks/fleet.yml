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
      - rollout/variables
      - "rollout/{{ 'plan_variables' if __kueue_playbook == 'plan' else 'variables' }}"

- name: Identify the cluster and read its records
  gatehouse.kueue.deployment_info:
    deployment: "{{ __kueue.deployment }}"
    rebuilding: true
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  register: __kueue_seen
  when: not __kueue.plan_offline | default(false)

# Someone may switch the current context while the run is under way.
- name: Hold on to that cluster
  ansible.builtin.set_fact:
    __kueue_connection: "{{ __kueue_connection | combine({'cluster_id': __kueue_seen.cluster_id}) }}"
  no_log: true
  when: __kueue_seen is not skipped

- name: Plan the run # noqa: run-once[task]
  ansible.builtin.set_fact:
    __kueue_run:
      plan: "{{ ansible_play_hosts | gatehouse.kueue.plan(hostvars, __kueue_playbook, ansible_check_mode) }}"
      halted: false
  run_once: true
  delegate_to: localhost
  delegate_facts: true
  register: __kueue_planned

- name: Refuse a plan that breaks the rules # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __kueue_run_plan.refusal }}"
  run_once: true
  when: __kueue_run_plan.refusal is string
