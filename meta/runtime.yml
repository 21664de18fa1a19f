---
requires_ansible: ">=2.19.0"
action_groups:
  all:
    - budget_info
    - canary
    - controller_info
    - controller_release
    - deployment
    - deployment_info
    - enrollment
    - queues
    - runner
    - sandbox
    - submission_guard
