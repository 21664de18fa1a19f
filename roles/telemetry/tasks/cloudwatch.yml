---
- name: Keep the metric filter
  module_defaults:
    amazon.aws.cloudwatchlogs_log_group_metric_filter:
      region: "{{ __kueue.telemetry_cloudwatch_region or omit }}"
      log_group_name: "{{ __kueue.telemetry_cloudwatch_log_group }}"
      filter_name: kueue_submission_guard_decisions
      filter_pattern: '{ $.event = "hawk_submission_guard" }'
  vars:
    __kueue_metric:
      metric_name: kueue_submission_guard_decisions
      metric_namespace: "{{ __kueue.telemetry_cloudwatch_namespace }}"
      metric_value: "1"
      unit: Count
  block:
    # The module turns the names of the live dimensions to lower case before it compares, so with their real names it
    # would write on every run.
    - name: Compare the metric filter
      amazon.aws.cloudwatchlogs_log_group_metric_filter:
        state: present
        metric_transformation: "{{ __kueue_metric | combine({'dimensions': {'decision': '$.decision', 'deployment': '$.deployment'}}) }}"
      check_mode: true
      register: __kueue_metric_filter

    - name: Write the metric filter # noqa: no-handler
      amazon.aws.cloudwatchlogs_log_group_metric_filter:
        state: present
        metric_transformation: "{{ __kueue_metric | combine({'dimensions': {'Decision': '$.decision', 'Deployment': '$.deployment'}}) }}"
      when: __kueue_metric_filter is changed
