---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [telemetry/main]

- name: Set up telemetry
  ansible.builtin.import_tasks: apply.yml

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_telemetry: "{{ {inventory_hostname: __kueue_result} }}"
  vars:
    __kueue_result:
      cluster: "{{ __kueue_telemetry.cluster | default(none) }}"
      scrapers: "{{ __kueue_telemetry.scrapers | default([]) }}"
      cloudwatch_log_group: "{{ __kueue.telemetry_cloudwatch_log_group or none }}"

- name: Report
  ansible.builtin.debug:
    msg:
      - "Cluster: {{ __kueue_telemetry.cluster }}"
      - "Scrapers: {{ __kueue_telemetry.scrapers | join(', ') or 'none' }}."
  when: __kueue_telemetry is not skipped
