---
- name: Check the budgets before the first write
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: budgets_check

- name: Change the quotas, and nothing else
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Change
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: budgets
