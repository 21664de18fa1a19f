---
- name: Bring back Kueue's controller
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Recover
      ansible.builtin.import_role:
        name: gatehouse.kueue.controller
        tasks_from: recover
