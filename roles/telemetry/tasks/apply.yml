---
- name: Let the scrapers read Kueue's metrics
  gatehouse.kueue.telemetry:
    deployment: "{{ __kueue.deployment }}"
    datadog: "{{ __kueue.telemetry_datadog }}"
    prometheus: "{{ __kueue.telemetry_prometheus }}"
    prometheus_labels: "{{ __kueue.telemetry_prometheus_labels }}"
    wait_alert_seconds: "{{ __kueue.telemetry_wait_alert_seconds }}"
  register: __kueue_telemetry
  when: __kueue.cluster_owner

# Included and not imported, so that nobody else needs amazon.aws.
- name: Count the guard's decisions in CloudWatch
  ansible.builtin.include_tasks: cloudwatch.yml
  when: __kueue.telemetry_cloudwatch_log_group != ''
