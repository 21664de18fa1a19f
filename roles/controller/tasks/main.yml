---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [controller/main]

- name: Install Kueue
  ansible.builtin.include_tasks: install.yml
  when: __kueue.manages_kueue
