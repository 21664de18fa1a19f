---
- name: Measure Kueue's controller under a backlog
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Sizing
      ansible.builtin.import_role:
        name: gatehouse.kueue.sizing
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
