---
- name: Stop admission to queues, or open them again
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
        __kueue_each_would: each would hold or open the queues of its cluster

    - name: Hold
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: hold
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
