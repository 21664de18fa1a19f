---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/drain]

- name: Drain, and report either way
  block:
    - name: Wait for the work to end
      gatehouse.kueue.drain:
        deployment: "{{ __kueue.deployment }}"
        scope: "{{ __kueue.drain_scope }}"
        until: "{{ __kueue.drain_until }}"
        timeout: "{{ __kueue.drain_timeout }}"
        interval: "{{ __kueue.drain_interval }}"
        must_exist: "{{ __kueue.admission_enabled is true }}"
        namespace_prefix: "{{ __kueue.namespace_prefix }}"
        label_domain: "{{ __kueue.label_domain }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: drain
