---
- name: Hold the budgets against the shapes and the cluster's capacity
  gatehouse.kueue.budget_info:
    queues: "{{ __kueue_step.budgets or omit }}"
    shapes: "{{ __kueue.shapes }}"
    account_limits: "{{ __kueue.account_limits }}"
    node_autoscaler: "{{ __kueue.node_autoscaler or omit }}"
    check_cluster: true
    variable_prefix: kueue_
  register: __kueue_validation
