---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/hold]

- name: Hold or open, and report either way
  block:
    # The other deployments of a cluster then find it done, and need no right to change a queue.
    - name: Let the owners go first
      gatehouse.kueue.queue_hold: &hold
        names: "{{ __kueue.hold_queues }}"
        state: "{{ 'held' if __kueue.hold else 'open' }}"
      when: __kueue.cluster_owner and ansible_play_hosts | length > 1 and not ansible_check_mode
      failed_when: false # The next task tries again, and reports.

    - name: Hold or open the queues
      gatehouse.kueue.queue_hold: *hold
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: hold
