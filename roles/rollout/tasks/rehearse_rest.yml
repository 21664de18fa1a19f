---
- name: Rehearse in check mode
  check_mode: true
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
      _mode: rehearsal
  vars:
    # A cluster of a fleet need not wait for the others, if a rehearsal of everything finds nothing to change.
    __kueue_may_be_settled: >-
      {{ __kueue_is_fleet and __kueue_seen.destinations is not none
         and not __kueue_rehearsed_release.would_change | default(false)
         and not __kueue_queues.would_change | default(false) }}
  block:
    - name: Rehearse the telemetry
      ansible.builtin.import_role:
        name: gatehouse.kueue.telemetry
        tasks_from: apply
        rolespec_validate: false # The preflight has checked the variables.
      when: __kueue_part.rehearses_telemetry or (__kueue_may_be_settled and 'install' in __kueue_part.stages)

    - name: Rehearse the toggle
      gatehouse.kueue.deployment:
        deployment: "{{ __kueue.deployment }}"
        state: "{{ __kueue.admission_state }}"
        namespaces: "{{ __kueue.namespaces }}"
        withdraw_unlisted: true
        local_queue: "{{ __kueue.local_queue }}"
        projects: "{{ __kueue.projects }}"
        project_queue_template: "{{ __kueue.project_queue_template }}"
        project_queue_overrides: "{{ __kueue.project_queue_overrides }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
        external_submitter: "{{ __kueue.external_submitter }}"
        resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
        planned_install: "{{ __kueue_part.toggle.planned_install or omit }}"
      register: __kueue_rehearsed_toggle
      when: __kueue_part.toggle.needs_rehearsal or (__kueue_may_be_settled and __kueue_part.toggle.applies)

    - name: Rehearse the canary
      ansible.builtin.import_tasks: live_checks.yml
      when: __kueue_part.rehearses_canary or (__kueue_may_be_settled and 'canary' in __kueue_part.stages)

- name: Let the clusters in which nothing changes go side by side # noqa: run-once[task]
  ansible.builtin.set_fact:
    __kueue_run:
      agenda: >-
        {{ __kueue_agenda.cluster_waves.hosts
           | gatehouse.kueue._per_host(hostvars,
               settings='__kueue', release='__kueue_rehearsed_release', queues='__kueue_queues',
               telemetry='__kueue_telemetry', metric_filter='__kueue_metric_filter', live_checks='__kueue_canary',
               toggle='__kueue_rehearsed_toggle')
           | gatehouse.kueue._regrouped(__kueue_agenda) }}
      halted: false
  run_once: true
  delegate_to: localhost
  delegate_facts: true
  when: __kueue_is_fleet

- name: Announce the resume, so that a further rollback stops this run
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    cluster_id: "{{ __kueue_seen.cluster_id }}"
    state: resuming
    resume_after_rollback: "{{ __kueue.resume_after_rollback }}"
  when: __kueue_part.toggle.resumes
