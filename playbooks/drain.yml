---
- name: Wait until no managed work is left
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Drain
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: drain
