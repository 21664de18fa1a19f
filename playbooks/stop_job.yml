---
- name: End jobs gracefully, and keep what a resume needs
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Stop
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: stop_job
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
