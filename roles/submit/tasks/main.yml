---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [submit/main]

- name: Submit, and publish the outcome either way
  block:
    - name: Submit the job
      gatehouse.kueue.runner:
        job_id: "{{ __kueue.job_id }}"
        job_type: "{{ __kueue.job_type }}"
        job_subject: "{{ __kueue.job_subject }}"
        job_template: "{{ __kueue.job_template }}"
        job_priority: "{{ __kueue.job_priority }}"
        job_force: "{{ omit if __kueue.job_force is none else __kueue.job_force }}"
        job_email: "{{ __kueue.job_email }}"
        job_human: "{{ __kueue.job_human }}"
        job_resources: "{{ kueue_job_resources or omit }}"
        job_file: "{{ __kueue.job_file or omit }}"
        deployment: "{{ __kueue.deployment }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
        app_name: "{{ __kueue.name_prefix }}"
        sandbox_cluster_role: "{{ __kueue.sandbox_cluster_role or omit }}"
        sandbox_admission: "{{ __kueue.sandbox_admission }}"
        runner_hook: "{{ __kueue.runner_hook }}"
        guard_enabled: "{{ __kueue.submission_guard_enabled }}"
        limit: "{{ __kueue.max_outstanding_jobs_per_user }}"
        event_log: "{{ __kueue.submission_event_log or omit }}"
        cloudwatch_log_group: "{{ __kueue.telemetry_cloudwatch_log_group or omit }}"
        cloudwatch_region: "{{ __kueue.telemetry_cloudwatch_region or omit }}"
        timeout: "{{ __kueue.submission_timeout }}"
        helm_binary: "{{ __kueue.helm_binary }}"
      register: __kueue_submitted

    - name: Report
      ansible.builtin.debug:
        msg: >-
          Job {{ __kueue_submitted.job_id }} {{ 'would be' if ansible_check_mode else 'is' }}
          in namespace {{ __kueue_submitted.namespace }},
          {{ 'under admission in class ' ~ __kueue_submitted.priority_class if __kueue_submitted.enrolled else 'without admission' }}.
          Cluster: {{ __kueue_submitted.cluster }}
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_submit: "{{ {inventory_hostname: __kueue_submitted | gatehouse.kueue._result('submit')} }}"
