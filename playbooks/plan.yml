---
- name: Say what a rollout would change, and what would happen to the work
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Plan
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: plan
