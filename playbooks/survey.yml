---
- name: Draft the variables from what is in the cluster
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Survey
      ansible.builtin.import_role:
        name: gatehouse.kueue.survey
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
