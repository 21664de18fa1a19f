---
- name: Remove the releases of runners that ended a while ago
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Tidy
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: janitor
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
