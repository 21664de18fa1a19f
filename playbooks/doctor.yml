---
- name: Examine the whole installation
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Doctor
      ansible.builtin.import_role:
        name: gatehouse.kueue.status
        tasks_from: doctor
