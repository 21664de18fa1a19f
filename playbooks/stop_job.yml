---
- name: End jobs gracefully, and keep what a resume needs
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Require --limit where there are several deployments
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
        tasks_from: named_hosts
      vars:
        __kueue_each_would: each would stop its job of that id

    - name: Stop
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: stop_job
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
