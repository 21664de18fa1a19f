---
- name: Remove jobs, and return their quota
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Delete
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: delete_job
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
