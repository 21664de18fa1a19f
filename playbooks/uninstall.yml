---
- name: Remove Kueue from each owner's cluster
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Uninstall
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: uninstall
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
