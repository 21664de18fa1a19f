---
- name: Choose the id, unless the playbook has
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
    tasks_from: rollback_id
  when: __kueue_begun is undefined

- name: Roll back
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection | default({}) }}"
  vars:
    __kueue_tried: "{{ __kueue_begun.hosts | default({}) }}"
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
      vars:
        __kueue_entry_points: [admission/rollback]

    - name: Read what the inventory expects
      gatehouse.kueue.settings:
        entry_points: [admission/expected]
      register: __kueue_expected
      failed_when: false # A broken inventory must not stop a rollback. Admission then counts as on.

    - name: Switch off the remaining hosts, ahead of slow clusters and of any proof
      gatehouse.kueue.deployment: &switch_off
        deployment: "{{ __kueue.deployment }}"
        state: rolled_back
        rollback_id: "{{ __kueue_rollback_id | default(omit) }}"
        reason: "{{ __kueue.reason or omit }}"
        external_submitter: "{{ __kueue.external_submitter }}"
        external_submitter_off: "{{ __kueue.confirm_external_submitter_off }}"
        must_exist: "{{ __kueue_expected.settings.admission_enabled | default(true) }}"
      args:
        prove: false
      register: __kueue_ahead
      when: inventory_hostname not in __kueue_tried and not ansible_check_mode
      failed_when: false # The next tasks try again, and report.

    - name: Do not wait again for a cluster that hung
      ansible.builtin.fail:
        msg: "{{ __kueue_tried[inventory_hostname].failure }}"
      when: __kueue_tried[inventory_hostname].failure is defined

    - name: Switch admission off, and prove it
      gatehouse.kueue.deployment: *switch_off
      args:
        namespaces: "{{ __kueue_expected.settings.namespaces if __kueue_expected.settings.admission_enabled | default(false) else [] }}"
      register: __kueue_toggle
      changed_when: __kueue_toggle.changed or __kueue_ahead.changed or __kueue_tried[inventory_hostname].changed | default(false)

    - name: Look at what remains
      gatehouse.kueue.deployment_info:
        deployment: "{{ __kueue.deployment }}"
        remains: true
      register: __kueue_seen

    - name: Sum up
      ansible.builtin.set_fact:
        __kueue_result: "{{ __kueue_toggle | gatehouse.kueue.rollback_result(__kueue_seen.remains, none) }}"
  rescue:
    - name: Sum up what was done before the failure
      ansible.builtin.set_fact:
        __kueue_result: "{{ __kueue_details | gatehouse.kueue.rollback_result(none, ansible_failed_result.msg) }}"
      vars:
        __kueue_details: "{{ __kueue_toggle | default({}) | gatehouse.kueue.unfolded }}"

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_rollback: "{{ {inventory_hostname: __kueue_result} }}"

- name: Report
  ansible.builtin.debug:
    msg: "{{ __kueue_result | gatehouse.kueue.rollback_lines(ansible_check_mode) }}"

- name: Fail unless the rollback is complete
  ansible.builtin.fail:
    msg: "{{ __kueue_result.failure }}"
  when: __kueue_result.failure is string
