---
- name: Bring Kueue's release in line with the variables
  module_defaults:
    gatehouse.kueue.controller_release:
      settings: "{{ __kueue }}"
  block:
    - name: Compare Kueue's release with the variables
      gatehouse.kueue.controller_release:
        step: prepare
      register: __kueue_release

    - name: Change Kueue's release
      ansible.builtin.include_tasks: apply_chart.yml
      when: __kueue_release.helm is mapping
