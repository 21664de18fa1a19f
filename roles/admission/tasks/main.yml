---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [admission/main]

- name: Apply the toggle
  ansible.builtin.import_tasks: toggle.yml
