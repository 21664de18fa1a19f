---
- name: Apply the toggle, and publish the result either way
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
  vars:
    __kueue_enrolled: "{{ __kueue_toggle | default({'failed': true}) | gatehouse.kueue._result('enroll') }}"
  block:
    - name: Apply the toggle
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
        tasks_from: toggle
        rolespec_validate: false # The preflight has checked the variables.

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_enrolled | gatehouse.kueue._report('enroll', check_mode=ansible_check_mode) }}"
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_enroll: "{{ {inventory_hostname: __kueue_enrolled} }}"
