---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [controller/main, queues/main, admission/main, telemetry/main, status/doctor]

- name: Examine the installation
  gatehouse.kueue.doctor_report:
    settings: "{{ __kueue }}"
  register: __kueue_doctor

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_doctor: "{{ {inventory_hostname: __kueue_doctor.report} }}"

- name: Report # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ ansible_play_batch | map('extract', hostvars, ['__kueue_doctor', 'report']) | gatehouse.kueue._report('doctor') }}"
  run_once: true

- name: Fail on a fault
  ansible.builtin.fail:
    msg: "{{ __kueue_doctor.report | gatehouse.kueue._report('doctor_failure') }}"
  when: not __kueue_doctor.report['healthy' if __kueue.doctor_fail_on == 'any' else 'installation_healthy']
