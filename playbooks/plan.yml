---
- name: Say what a rollout would change, and what would happen to the work
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Plan
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: plan
