---
- name: Choose one id for the whole rollback # noqa: run-once[task]
  ansible.builtin.set_fact:
    __kueue_rollback_id: "{{ lookup('gatehouse.kueue._new_rollback_id') }}"
  run_once: true

- name: Print the id, before anything can hang # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "This rollback is {{ __kueue_rollback_id }}. A deployment that is rolled back already keeps its id."
  run_once: true
  when: not ansible_check_mode
