---
- name: Switch admission off, and keep it off
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  strategy: linear # Every host is switched off before any is proven, and all share one id.
  tasks:
    - name: Switch off every cluster that answers
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
        tasks_from: fleet_rollback

    - name: Roll back
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
        tasks_from: rollback
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
      vars:
        __kueue_begun: "{{ __kueue_fleet }}"
