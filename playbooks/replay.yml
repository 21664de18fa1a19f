---
- name: Play past work through the queues, and through alternatives to them
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Replay
      ansible.builtin.import_role:
        name: gatehouse.kueue.replay
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
