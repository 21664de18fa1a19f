---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/jobs]

- name: Act, and report either way
  block:
    - name: Select the jobs, and act on them
      gatehouse.kueue.jobs:
        select: "{{ __kueue.jobs_select }}"
        action: "{{ __kueue.jobs_action }}"
        priority: "{{ __kueue.jobs_priority or omit }}"
        at_most: "{{ __kueue.jobs_at_most }}"
        timeout: "{{ __kueue.jobs_timeout }}"
        user_label: "{{ __kueue.user_label }}"
        deployment: "{{ __kueue.deployment }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: jobs
