---
- name: Wait until no managed work is left
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Drain
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: drain
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
