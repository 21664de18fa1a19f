---
# Not in the role admission, whose arguments Ansible would first validate host by host.
- name: Choose the id
  ansible.builtin.import_tasks: rollback_id.yml

- name: Switch all clusters off at once # noqa: run-once[task]
  gatehouse.kueue._fleet_rollback:
    rollback_id: "{{ __kueue_rollback_id }}"
  run_once: true
  register: __kueue_fleet
