---
- name: Show what runs, what waits, and why
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Status
      ansible.builtin.import_role:
        name: gatehouse.kueue.status
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
