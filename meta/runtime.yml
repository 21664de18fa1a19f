---
requires_ansible: ">=2.19.0"
action_groups:
  all:
    - admission_info
    - budget_info
    - canary
    - controller_info
    - controller_recovery
    - controller_release
    - delete_job
    - deployment
    - deployment_info
    - doctor_report
    - drain
    - enrollment
    - janitor
    - queue_hold
    - queue_info
    - queues
    - runner
    - sandbox
    - status_report
    - submission_guard
    - telemetry
    - uninstall
    - workload_priority
