---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/janitor_schedule]

- name: Schedule, and report either way
  block:
    - name: Apply the janitor's CronJob
      gatehouse.kueue.janitor_schedule:
        deployment: "{{ __kueue.deployment }}"
        grace_seconds: "{{ __kueue.janitor_grace_seconds }}"
        image: "{{ __kueue.janitor_image }}"
        schedule: "{{ __kueue.janitor_schedule }}"
        pod: "{{ __kueue.janitor_pod }}"
        roles: "{{ lookup('ansible.builtin.file', role_path ~ '/files/janitor_rbac.yaml') | from_yaml }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
        timeout: "{{ __kueue.delete_timeout }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: janitor_schedule
