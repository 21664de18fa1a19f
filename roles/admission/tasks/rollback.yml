---
- name: Choose one id for the whole rollback # noqa: run-once[task]
  ansible.builtin.set_fact:
    __kueue_rollback_id: "rb-{{ '%08x' | format(4294967296 | random) }}"
  run_once: true

- name: Roll back
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection | default({}) }}"
  block:
    - name: Check the variables
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
      vars:
        __kueue_entry_points: [admission/rollback]

    - name: Switch admission off
      gatehouse.kueue.deployment:
        deployment: "{{ __kueue.deployment }}"
        state: rolled_back
        rollback_id: "{{ __kueue_rollback_id }}"
        reason: "{{ __kueue.reason or omit }}"
        external_submitter: "{{ __kueue.external_submitter }}"
        external_submitter_off: "{{ __kueue.confirm_external_submitter_off }}"
      register: __kueue_toggle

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
        __kueue_result: "{{ __kueue_toggle | default({}) | gatehouse.kueue.rollback_result(none, ansible_failed_result.msg) }}"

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
