---
- name: Submit a job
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
        __kueue_each_would: each would run this job

    - name: Submit
      ansible.builtin.import_role:
        name: gatehouse.kueue.submit
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
