---
- name: Stop admission to queues, or open them again
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Hold
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: hold
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
