---
- name: Check the budgets before the first write
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Preflight
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: preflight
      vars:
        __kueue_playbook: budgets

    - name: Rehearse
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: rehearse_budgets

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
