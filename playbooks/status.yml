---
- name: Show what runs, what waits, and why
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Status
      ansible.builtin.import_role:
        name: gatehouse.kueue.status
