---
- name: Report what each queue used over a period
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Usage
      ansible.builtin.import_role:
        name: gatehouse.kueue.usage
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
