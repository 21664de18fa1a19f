---
- name: Check everything before the first write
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
        __kueue_playbook: enroll

    - name: Rehearse
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: rehearse

- name: Apply each deployment's admission toggle
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Enroll
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: enroll
