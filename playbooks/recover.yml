---
- name: Bring back Kueue's controller
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Recover
      ansible.builtin.import_role:
        name: gatehouse.kueue.controller
        tasks_from: recover
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
