---
- name: Examine the whole installation
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Doctor
      ansible.builtin.import_role:
        name: gatehouse.kueue.status
        tasks_from: doctor
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
