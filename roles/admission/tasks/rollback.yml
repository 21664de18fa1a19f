---
- name: Choose the id, unless the playbook has
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
    tasks_from: rollback_id
  when: __kueue_begun is undefined

- name: Roll back
  vars:
    __kueue_tried: "{{ __kueue_begun.hosts | default({}) }}"
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
      vars:
        __kueue_entry_points: [admission/rollback]

    - name: Switch off the remaining hosts, ahead of slow clusters and of any proof
      gatehouse.kueue.deployment:
        state: rolled_back
      module_defaults:
        gatehouse.kueue.deployment: "{{ lookup('gatehouse.kueue._rollback_options', __kueue, __kueue_rollback_id | default(none), prove=false) }}"
      register: __kueue_ahead
      when: inventory_hostname not in __kueue_tried and not ansible_check_mode
      failed_when: false # The next tasks try again, and report.

    - name: Do not wait again for a cluster that hung
      ansible.builtin.fail:
        msg: "{{ __kueue_tried[inventory_hostname].failure }}"
      when: __kueue_tried[inventory_hostname].failure is defined

    - name: Switch admission off, and prove it
      gatehouse.kueue.deployment:
        state: rolled_back
      module_defaults:
        gatehouse.kueue.deployment: "{{ lookup('gatehouse.kueue._rollback_options', __kueue, __kueue_rollback_id | default(none), prove=true) }}"
      register: __kueue_toggle
      changed_when: __kueue_toggle.changed or __kueue_ahead.changed or __kueue_tried[inventory_hostname].changed | default(false)

    - name: Look at what remains
      gatehouse.kueue.deployment_info:
        deployment: "{{ __kueue.deployment }}"
        remains: true
      register: __kueue_seen

    - name: Sum up
      ansible.builtin.set_fact:
        __kueue_result: "{{ __kueue_toggle | gatehouse.kueue._result('rollback', remains=__kueue_seen.remains, failure=none) }}"
  rescue:
    - name: Sum up what was done before the failure
      ansible.builtin.set_fact:
        __kueue_result: "{{ __kueue_toggle | default({}) | gatehouse.kueue._result('rollback', remains=none, failure=ansible_failed_result.msg) }}"

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_rollback: "{{ {inventory_hostname: __kueue_result} }}"

- name: Report
  ansible.builtin.debug:
    msg: "{{ __kueue_result | gatehouse.kueue._report('rollback', check_mode=ansible_check_mode) }}"

- name: Fail unless the rollback is complete
  ansible.builtin.fail:
    msg: "{{ __kueue_result.failure }}"
  when: __kueue_result.failure is string
