---
- name: Switch admission off, and keep it off
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Roll back
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
        tasks_from: rollback
