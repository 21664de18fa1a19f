---
- name: Run the janitor as a CronJob
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Schedule
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: janitor_schedule
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
