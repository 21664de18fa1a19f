---
- name: Hold the budgets against the shapes and the cluster's capacity
  gatehouse.kueue.budget_info:
    queues: "{{ __kueue_part.declared.queues or omit }}"
    flavors: "{{ __kueue_part.declared.flavors or omit }}"
    cohorts: "{{ __kueue_part.declared.cohorts or omit }}"
    manifests: "{{ __kueue_part.declared.manifests or omit }}"
    name_prefix: "{{ __kueue_part.declared.name_prefix or omit }}"
    shapes: "{{ __kueue.shapes }}"
    account_limits: "{{ __kueue.account_limits }}"
    aws_region: "{{ __kueue.aws_region or omit }}"
    node_autoscaler: "{{ __kueue.node_autoscaler or omit }}"
    check_cluster: "{{ __kueue_seen is not skipped }}"
    variable_prefix: kueue_
  register: __kueue_validation
