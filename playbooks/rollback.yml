---
- name: Switch admission off, and keep it off
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Roll back
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
        tasks_from: rollback
