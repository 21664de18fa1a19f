---
- name: Apply the toggle
  ansible.builtin.import_role:
    name: gatehouse.kueue.admission
    tasks_from: toggle

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_enroll: "{{ {inventory_hostname: {'admission_enabled': __kueue_toggle.admission_enabled}} }}"

- name: Report
  ansible.builtin.debug:
    msg: "Admission {{ 'would be' if ansible_check_mode else 'is' }} {{ 'on' if __kueue_toggle.admission_enabled else 'off' }}."
