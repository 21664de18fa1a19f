---
- name: Remove the releases of runners that ended a while ago
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Tidy
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: janitor
