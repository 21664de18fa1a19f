---
- name: Remove Kueue from each owner's cluster
  hosts: "{{ kueue_hosts | default('all') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Uninstall
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: uninstall
