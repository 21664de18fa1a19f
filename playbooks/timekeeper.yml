---
- name: Do what the rules over time make due now
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Keep time
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: timekeeper
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
