---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/stop_job]

- name: Stop, and report either way
  block:
    - name: End the runners, and free their sandboxes
      gatehouse.kueue.stop_job:
        job_ids: "{{ __kueue.job_ids }}"
        deployment: "{{ __kueue.deployment }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
        timeout: "{{ __kueue.delete_timeout }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: stop_job
