---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/janitor]

- name: Tidy, and report either way
  block:
    - name: Remove the releases that are due
      gatehouse.kueue.janitor:
        deployment: "{{ __kueue.deployment }}"
        grace_seconds: "{{ __kueue.janitor_grace_seconds }}"
        free_sandboxes: "{{ __kueue.janitor_free_sandboxes }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
        timeout: "{{ __kueue.delete_timeout }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: janitor
