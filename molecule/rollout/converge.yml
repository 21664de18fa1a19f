---
- name: Roll out
  ansible.builtin.import_playbook: gatehouse.kueue.rollout
