---
- name: Check the variables and the fleet
  ansible.builtin.import_tasks: preflight.yml
  vars:
    __kueue_playbook: plan

- name: Refuse a question that has no cluster
  ansible.builtin.fail:
    msg: >-
      {{ 'kueue_plan_fail_on_changes' if __kueue.plan_fail_on_changes else 'kueue_plan_jobs' }} needs a cluster to compare with,
      and kueue_plan_offline asks none. Set only one.
  when: __kueue.plan_offline and (__kueue.plan_fail_on_changes or __kueue.plan_jobs | length > 0)

- name: Ask what would become of the jobs
  gatehouse.kueue._plan_jobs:
    files: "{{ __kueue.plan_jobs }}"
    cluster_id: "{{ __kueue_seen.cluster_id | default(omit) }}"
  register: __kueue_asked
  when: __kueue.plan_jobs | length > 0

- name: Run the rollout's own tasks in check mode
  check_mode: true
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id | default(omit) }}"
      _mode: plan
  block:
    - name: Rehearse the install
      ansible.builtin.import_tasks: stage_install.yml
      when: "'install' in __kueue_part.stages and not __kueue.plan_offline"

    - name: Validate
      ansible.builtin.import_tasks: stage_validate.yml
      when: "'validate' in __kueue_part.stages and (__kueue_part.declared.queues is mapping or not __kueue.plan_offline)"

    - name: Rehearse the toggle
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
        tasks_from: toggle
        rolespec_validate: false # The preflight has checked the variables.
      vars:
        # The plan names a rollback's id as it does a confirmation, and goes on as if it had been given.
        __kueue_planned_resume: "{{ [__kueue_seen.rollback.id] if __kueue_part.toggle.resumes else [] }}"
      when: __kueue_part.toggle.applies and not __kueue.plan_offline

- name: Sum up # noqa: run-once[task]
  run_once: true
  block:
    - name: Write the plan
      gatehouse.kueue._plan_report:
        rehearsals: >-
          {{ ansible_play_hosts
             | gatehouse.kueue._per_host(hostvars,
                 seen='__kueue_seen', release='__kueue_release', queues='__kueue_queues', telemetry='__kueue_telemetry',
                 metric_filter='__kueue_metric_filter', validation='__kueue_validation', toggle='__kueue_toggle',
                 asked='__kueue_asked') }}
        unconfirmed: "{{ __kueue_agenda.unconfirmed }}"
        failed_hosts: "{{ ansible_play_hosts_all | reject('in', ansible_play_hosts) }}"
        offline: "{{ __kueue.plan_offline }}"
        at: "{{ __kueue.plan_at or omit }}"
        json_path: "{{ __kueue.plan_json or omit }}"
      register: __kueue_plan

    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_plan: "{{ __kueue_plan.plan }}"
        aggregate: false

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_plan.lines }}"

- name: Fail where the cluster differs from the inventory
  ansible.builtin.fail:
    msg: >-
      The cluster differs from the inventory, and kueue_plan_fail_on_changes is true.
      Correct the inventory, or run gatehouse.kueue.rollout.
  vars:
    __kueue_own: "{{ __kueue_plan.plan.deployments[inventory_hostname] }}"
  when: __kueue.plan_fail_on_changes and (__kueue_own.changes + __kueue_own.marked) | length > 0
