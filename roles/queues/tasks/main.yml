---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [queues/main]

- name: Create the queues
  ansible.builtin.include_tasks: apply.yml
  when: __kueue.manages_kueue
