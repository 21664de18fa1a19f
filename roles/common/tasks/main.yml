---
- name: Check the variables
  gatehouse.kueue._settings:
    entry_points: "{{ ['variables/main'] + __kueue_entry_points }}"
    strict: "{{ __kueue_strict | default(false) }}"
  register: __kueue_checked

- name: Keep the checked variables
  ansible.builtin.set_fact:
    __kueue: "{{ __kueue_checked.settings }}"
  no_log: true # Free-form values, such as a chart's, may be secret.
