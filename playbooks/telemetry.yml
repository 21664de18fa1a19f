---
- name: Set up telemetry, and nothing else
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Telemetry
      ansible.builtin.import_role:
        name: gatehouse.kueue.telemetry
