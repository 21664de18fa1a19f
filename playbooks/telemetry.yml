---
- name: Set up telemetry, and nothing else
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Telemetry
      ansible.builtin.import_role:
        name: gatehouse.kueue.telemetry
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
