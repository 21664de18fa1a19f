---
requires_ansible: ">=2.19.0"
action_groups:
  all:
    - budget_info
    - canary
    - controller_info
    - controller_release
    - delete_job
    - deployment
    - deployment_info
    - drain
    - enrollment
    - janitor
    - queue_hold
    - queues
    - runner
    - sandbox
    - submission_guard
    - uninstall
    - workload_priority
