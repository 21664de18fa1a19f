---
- name: Sum up
  vars:
    __kueue_summary: "{{ __kueue_outcome | gatehouse.kueue._result('incident', check_mode=ansible_check_mode) }}"
  block:
    - name: Publish the result
      ansible.builtin.set_stats:
        data: "{{ {'gatehouse_' ~ __kueue_playbook: {inventory_hostname: __kueue_summary}} }}"

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_summary | gatehouse.kueue._report('incident', __kueue_playbook, inventory_hostname) }}"
