---
- name: Apply the toggle, and publish the result either way
  vars:
    __kueue_enrolled: "{{ __kueue_toggle | default({'failed': true}) | gatehouse.kueue.unfolded | gatehouse.kueue.enroll_result }}"
  block:
    - name: Apply the toggle
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
        tasks_from: toggle

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_enrolled | gatehouse.kueue.enroll_lines(ansible_check_mode) }}"
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_enroll: "{{ {inventory_hostname: __kueue_enrolled} }}"
