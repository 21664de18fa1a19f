# The public interface of the release. `names` are the keys and values that a return value's description gives.
playbooks: [budgets, delete_job, doctor, drain, enroll, hold, janitor, janitor_schedule, plan, recover, rollback, rollout,
  sizing, status, stop_job, submit, survey, telemetry, uninstall, usage]
published: [gatehouse_budgets, gatehouse_delete_job, gatehouse_doctor, gatehouse_drain, gatehouse_enroll, gatehouse_hold,
  gatehouse_janitor, gatehouse_janitor_schedule, gatehouse_plan, gatehouse_recover, gatehouse_rollback, gatehouse_rollout,
  gatehouse_sizing, gatehouse_status, gatehouse_stop_job, gatehouse_submit, gatehouse_survey, gatehouse_telemetry, gatehouse_uninstall,
  gatehouse_usage]
action_groups:
  all: [admission_info, budget_info, canary, controller_info, controller_recovery, delete_job, deployment, deployment_info,
    drain, enrollment, gated_job, janitor, project_queue_info, project_queues, queue_hold, queue_info, queues, runner, sandbox,
    sizing, stop_job, submission_guard, survey, telemetry, uninstall, usage_info, workload_priority]
causes: [status, cause, waiting_for_quota, exceeds_budget, resource_not_covered, no_matching_flavor, exceeds_topology, inadmissible,
  local_queue_missing, local_queue_mismatched, cluster_queue_inactive, queue_held, namespace_not_enrolled, priority_class_missing,
  pod_group_incomplete, finalizer, admission_check_pending, gated, held, controller_unavailable, queue_stalled, admitted_unschedulable,
  admitted_not_starting, unknown, why, default]
doctor_codes: [doctor, controller_down, controller, api_service_unavailable, webhook_missing, webhook_scope, crd_terminating,
  drift, record_lost, still_enrolling, newer_than_rollback, queue_missing, queue_inactive, queue_terminating, queue_selector,
  stalled_sandboxes, runners, orphaned_sandbox, unmanaged_work, charge_differs, eviction_stuck, admitted_but_suspended, idle_holder,
  queue_changed, finalizer, telemetry, unchecked, rolled_back, queue_held, held, gated, queue_ignored, evicted_often, wait_for_pods_ready,
  tiny_quota, finished_workloads, old_stored_version, namespace_stuck, known_bug, untested_version, unseen, older_jobs, older_services,
  old_switch]
roles:
  admission:
    main: [kueue_admission_enabled, kueue_namespaces, kueue_local_queue, kueue_projects, kueue_project_queue_template, kueue_project_queue_overrides,
      kueue_namespace_prefix, kueue_label_domain, kueue_external_submitter, kueue_resume_after_rollback, kueue_reason]
    rollback: [kueue_external_submitter, kueue_confirm_external_submitter_off, kueue_reason]
  controller:
    main: [kueue_cluster_owner, kueue_enabled, kueue_name_prefix, kueue_chart_ref, kueue_chart_version, kueue_allow_untested_version,
      kueue_integrations, kueue_gated_job_kinds, kueue_queues, kueue_cohorts, kueue_manifests, kueue_controller_namespace,
      kueue_controller_replicas, kueue_controller_disruption_budget, kueue_controller_resources, kueue_controller_image_repository,
      kueue_controller_node_selector, kueue_controller_tolerations, kueue_controller_priority_class, kueue_controller_feature_gates,
      kueue_controller_config, kueue_controller_values, kueue_controller_timeout, kueue_controller_lease_seconds, kueue_helm_binary,
      kueue_controller_external, kueue_acknowledge_broken_promises, kueue_backup_path]
    recover: [kueue_recover_memory, kueue_cluster_owner, kueue_controller_replicas, kueue_controller_timeout, kueue_controller_lease_seconds]
  incident:
    drain: [kueue_drain_scope, kueue_drain_until, kueue_drain_timeout, kueue_drain_interval, kueue_namespace_prefix, kueue_label_domain]
    hold: [kueue_hold, kueue_hold_queues, kueue_cluster_owner]
    delete_job: [kueue_job_ids, kueue_delete_timeout, kueue_namespace_prefix, kueue_label_domain]
    stop_job: [kueue_job_ids, kueue_delete_timeout, kueue_namespace_prefix, kueue_label_domain]
    janitor: [kueue_janitor_free_sandboxes, kueue_janitor_grace_seconds, kueue_delete_timeout, kueue_namespace_prefix, kueue_label_domain]
    janitor_schedule: [kueue_janitor_image, kueue_janitor_schedule, kueue_janitor_pod, kueue_janitor_grace_seconds, kueue_delete_timeout,
      kueue_namespace_prefix, kueue_label_domain]
    uninstall: [kueue_uninstall_confirm, kueue_controller_external, kueue_backup_path, kueue_cluster_owner, kueue_controller_namespace,
      kueue_controller_timeout, kueue_controller_lease_seconds, kueue_helm_binary]
  queues:
    main: [kueue_cluster_owner, kueue_enabled, kueue_name_prefix, kueue_queues, kueue_cohorts, kueue_manifests, kueue_priority_classes,
      kueue_guardrails, kueue_shapes, kueue_controller_timeout, kueue_controller_external, kueue_adopt_queues, kueue_confirm_overwrite_quotas,
      kueue_confirm_strand_work, kueue_confirm_exceed_budget]
  sizing:
    main: [kueue_sizing_jobs, kueue_sizing_pods, kueue_sizing_namespaces, kueue_sizing_hold_seconds, kueue_sizing_restart,
      kueue_sizing_healthy_seconds, kueue_sizing_confirm, kueue_sizing_clean_up_only, kueue_sizing_timeout, kueue_sizing_interval,
      kueue_cluster_owner, kueue_production, kueue_canary_image, kueue_canary_pod, kueue_canary_sandbox_values, kueue_canary_timeout,
      kueue_helm_binary, kueue_controller_lease_seconds]
  status:
    main: [kueue_job_ids, kueue_job_subject, kueue_status_until, kueue_status_timeout, kueue_status_top, kueue_status_forecast,
      kueue_status_json, kueue_status_html, kueue_node_autoscaler]
    doctor: [kueue_node_autoscaler, kueue_doctor_fail_on]
  submit:
    main: [kueue_job_id, kueue_job_type, kueue_job_subject, kueue_job_template, kueue_job_priority, kueue_job_force, kueue_job_email,
      kueue_job_human, kueue_job_resources, kueue_job_file, kueue_submission_guard_enabled, kueue_max_outstanding_jobs_per_user,
      kueue_submission_event_log, kueue_submission_timeout, kueue_sandbox_cluster_role, kueue_sandbox_admission, kueue_runner_hook,
      kueue_namespace_prefix, kueue_label_domain, kueue_name_prefix, kueue_helm_binary]
  survey:
    main: [kueue_survey_path, kueue_survey_overwrite, kueue_node_autoscaler]
  telemetry:
    main: [kueue_cluster_owner, kueue_telemetry_datadog, kueue_telemetry_prometheus, kueue_telemetry_prometheus_labels, kueue_telemetry_wait_alert_seconds,
      kueue_telemetry_cloudwatch_log_group, kueue_telemetry_cloudwatch_namespace, kueue_telemetry_cloudwatch_region]
  usage:
    main: [kueue_usage_prometheus_url, kueue_usage_prometheus_token, kueue_usage_prometheus_username, kueue_usage_prometheus_password,
      kueue_usage_prometheus_ca_cert, kueue_usage_prometheus_tenant, kueue_usage_labels, kueue_usage_period, kueue_usage_start,
      kueue_usage_end, kueue_usage_csv, kueue_usage_timeout]
variables:
  kueue_admission_enabled: {type: bool, default: false}
  kueue_namespaces:
    type: list
    elements: dict
    default: []
  kueue_local_queue: {type: str, default: default}
  kueue_projects:
    type: dict
    default: {}
  kueue_project_queue_template: {type: str, default: 'ma-{project}'}
  kueue_project_queue_overrides:
    type: dict
    default: {}
  kueue_namespace_prefix: {type: str, default: inspect}
  kueue_label_domain: {type: str, default: inspect-ai.metr.org}
  kueue_external_submitter: {type: bool, default: false}
  kueue_resume_after_rollback:
    type: list
    elements: str
    default: []
  kueue_reason: {type: str, default: ''}
  kueue_confirm_external_submitter_off: {type: bool, default: false}
  kueue_kubeconfig: {type: raw, default: ''}
  kueue_context: {type: str, default: ''}
  kueue_cluster_id: {type: str, default: ''}
  kueue_request_timeout: {type: int, default: 30}
  kueue_run_in_worker: {type: bool, default: true}
  kueue_deployment: {type: str, default: '{{ inventory_hostname }}'}
  kueue_hosts: {type: raw, default: all}
  kueue_cluster_owner: {type: bool, default: false}
  kueue_enabled: {type: bool, default: false}
  kueue_name_prefix: {type: str, default: hawk}
  kueue_chart_ref: {type: str, default: 'oci://registry.k8s.io/kueue/charts/kueue'}
  kueue_chart_version: {type: str, default: ''}
  kueue_allow_untested_version: {type: bool, default: false}
  kueue_integrations:
    type: list
    elements: str
    default: [Job, Pod, StatefulSet]
  kueue_gated_job_kinds:
    type: list
    elements: str
    default: []
  kueue_queues:
    type: dict
    default: {}
  kueue_cohorts:
    type: dict
    default: {}
  kueue_manifests:
    type: raw
    default: []
  kueue_controller_namespace: {type: str, default: kueue-system}
  kueue_controller_replicas: {type: int, default: 1}
  kueue_controller_disruption_budget: {type: bool, default: false}
  kueue_controller_resources:
    type: dict
    default: {}
  kueue_controller_image_repository: {type: str, default: ''}
  kueue_controller_node_selector:
    type: dict
    default: {}
  kueue_controller_tolerations:
    type: list
    elements: dict
    default: []
  kueue_controller_priority_class: {type: str, default: ''}
  kueue_controller_feature_gates:
    type: dict
    default: {}
  kueue_controller_config:
    type: dict
    default: {}
  kueue_controller_values:
    type: dict
    default: {}
  kueue_controller_timeout: {type: int, default: 300}
  kueue_controller_lease_seconds: {type: int, default: 60}
  kueue_helm_binary: {type: str, default: helm}
  kueue_controller_external: {type: bool, default: false}
  kueue_acknowledge_broken_promises:
    type: list
    elements: str
    default: []
  kueue_backup_path: {type: path, default: .}
  kueue_recover_memory: {type: str, default: ''}
  kueue_drain_scope:
    type: str
    default: deployment
    choices: [deployment, cluster]
  kueue_drain_until:
    type: str
    default: empty
    choices: [empty, idle]
  kueue_drain_timeout: {type: int, default: 3600}
  kueue_drain_interval: {type: int, default: 5}
  kueue_hold: {type: bool, default: true}
  kueue_hold_queues:
    type: list
    elements: str
    default: []
  kueue_job_ids:
    type: list
    elements: str
    default: []
  kueue_delete_timeout: {type: int, default: 180}
  kueue_janitor_free_sandboxes: {type: bool, default: false}
  kueue_janitor_grace_seconds: {type: int, default: 3600}
  kueue_janitor_image: {type: str, default: ''}
  kueue_janitor_schedule: {type: str, default: '*/5 * * * *'}
  kueue_janitor_pod:
    type: dict
    default: {}
  kueue_uninstall_confirm:
    type: list
    elements: str
    default: []
  kueue_priority_classes:
    type: dict
    default: {}
  kueue_guardrails: {type: raw, default: 'off'}
  kueue_shapes:
    type: dict
    default: {}
  kueue_adopt_queues: {type: bool, default: false}
  kueue_confirm_overwrite_quotas: {type: bool, default: false}
  kueue_confirm_strand_work: {type: bool, default: false}
  kueue_confirm_exceed_budget: {type: bool, default: false}
  kueue_production: {type: bool, default: true}
  kueue_acknowledge_limits: {type: bool, default: false}
  kueue_rollout_stage:
    type: str
    default: expand
    choices: [install, validate, canary, expand]
  kueue_rollout_batch_size: {type: int, default: 5}
  kueue_account_limits:
    type: dict
    default: {}
  kueue_node_autoscaler: {type: bool, default: false}
  kueue_canary_image: {type: str, default: 'registry.k8s.io/pause:3.10'}
  kueue_canary_pod:
    type: dict
    default: {}
  kueue_canary_sandbox_values:
    type: dict
    default: {}
  kueue_canary_outage_drill: {type: bool, default: false}
  kueue_canary_tasks: {type: path, default: ''}
  kueue_canary_timeout: {type: int, default: 300}
  kueue_plan_json: {type: path, default: ''}
  kueue_plan_fail_on_changes: {type: bool, default: false}
  kueue_plan_offline: {type: bool, default: false}
  kueue_sizing_jobs: {type: int, default: 100}
  kueue_sizing_pods: {type: int, default: 9900}
  kueue_sizing_namespaces: {type: int, default: 200}
  kueue_sizing_hold_seconds: {type: int, default: 1200}
  kueue_sizing_restart: {type: bool, default: true}
  kueue_sizing_healthy_seconds: {type: int, default: 600}
  kueue_sizing_confirm:
    type: list
    elements: str
    default: []
  kueue_sizing_clean_up_only: {type: bool, default: false}
  kueue_sizing_timeout: {type: int, default: 600}
  kueue_sizing_interval: {type: int, default: 10}
  kueue_job_subject: {type: raw, default: ''}
  kueue_status_until:
    type: str
    default: ''
    choices: ['', admitted, running, finished]
  kueue_status_timeout: {type: int, default: 3600}
  kueue_status_top: {type: int, default: 5}
  kueue_status_forecast: {type: bool, default: true}
  kueue_status_json: {type: path, default: ''}
  kueue_status_html: {type: path, default: ''}
  kueue_doctor_fail_on:
    type: str
    default: any
    choices: [any, installation]
  kueue_job_id: {type: str, default: ''}
  kueue_job_type: {type: str, default: ''}
  kueue_job_template:
    type: dict
    default: {}
  kueue_job_priority: {type: str, default: ''}
  kueue_job_force: {type: bool, default: null}
  kueue_job_email: {type: str, default: ''}
  kueue_job_human: {type: str, default: ''}
  kueue_job_resources:
    type: raw
    default: []
  kueue_job_file: {type: path, default: ''}
  kueue_submission_guard_enabled: {type: bool, default: false}
  kueue_max_outstanding_jobs_per_user: {type: int, default: 128}
  kueue_submission_event_log: {type: path, default: ''}
  kueue_submission_timeout: {type: int, default: 180}
  kueue_sandbox_cluster_role: {type: str, default: ''}
  kueue_sandbox_admission:
    type: str
    default: service
    choices: [service, whole]
  kueue_runner_hook: {type: bool, default: true}
  kueue_survey_path: {type: path, default: kueue-survey.yml}
  kueue_survey_overwrite: {type: bool, default: false}
  kueue_telemetry_datadog: {type: str, default: ''}
  kueue_telemetry_prometheus: {type: str, default: ''}
  kueue_telemetry_prometheus_labels:
    type: dict
    default: {}
  kueue_telemetry_wait_alert_seconds: {type: int, default: 3600}
  kueue_telemetry_cloudwatch_log_group: {type: str, default: ''}
  kueue_telemetry_cloudwatch_namespace: {type: str, default: Kueue}
  kueue_telemetry_cloudwatch_region: {type: str, default: ''}
  kueue_usage_prometheus_url: {type: str, default: ''}
  kueue_usage_prometheus_token: {type: str, default: ''}
  kueue_usage_prometheus_username: {type: str, default: ''}
  kueue_usage_prometheus_password: {type: str, default: ''}
  kueue_usage_prometheus_ca_cert: {type: path, default: ''}
  kueue_usage_prometheus_tenant: {type: str, default: ''}
  kueue_usage_labels:
    type: dict
    default: {}
  kueue_usage_period: {type: str, default: 7d}
  kueue_usage_start: {type: str, default: ''}
  kueue_usage_end: {type: str, default: ''}
  kueue_usage_csv: {type: path, default: ''}
  kueue_usage_timeout: {type: int, default: 120}
modules:
  admission_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      job_ids: {type: list, elements: str}
      subject: {type: str}
      services: {type: bool, default: false}
      namespace_prefix: {type: str}
      label_domain: {type: str}
      forecast: {type: bool, default: false}
      node_autoscaler: {type: bool, default: false}
      cache_url: {type: str}
      cache_seconds: {type: int, default: 5}
      until:
        type: str
        choices: [admitted, running, finished]
      since: {type: str}
      timeout: {type: int, default: 3600}
      interval: {type: int, default: 5}
      query: {type: str}
    returns:
      jobs:
        type: list
        elements: dict
        contains:
          id:
            type: str
            names: [kind, namespace, name, uid, submitter, created_at]
          status:
            type: str
            names: [pending, waiting_for_capacity, running, complete, failed, not_found]
          summary: {type: str}
          trouble: {type: str}
          unseen: {type: list, elements: str}
          services: {type: list, elements: dict}
          admission:
            type: dict
            names: [state, pending, queued, admitted, unknown, queue, cluster_queue, workload, priority_class, priority, flavors,
              checks, name, message, reason, queued_at, reserved_at, admitted_at, cause, why, fault, next, command, position,
              starts_in, earliest, expected, latest, basis]
      cache:
        type: str
        names: ['on', 'off', failed]
      result: {type: raw}
  budget_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      queues: {type: dict}
      cohorts: {type: dict}
      manifests: {type: raw}
      name_prefix: {type: str}
      shapes: {type: dict}
      check_cluster: {type: bool, default: false}
      account_limits: {type: dict}
      node_autoscaler: {type: bool}
      propose: {type: dict}
      variable_prefix: {type: str, default: ''}
    returns:
      queues: {type: dict}
      flavors:
        type: dict
        names: [name, budget]
      shapes:
        type: dict
        contains:
          name: {type: str}
          pods: {type: int}
          requests: {type: dict}
          uncovered: {type: list, elements: str}
          fit: {type: int}
          limited_by: {type: str}
      capacity:
        type: list
        elements: dict
        contains:
          check:
            type: str
            names: [nodes, karpenter, account]
          severity:
            type: str
            names: [warning, error]
          message: {type: str}
          partition: {type: str}
          resource: {type: str}
      proposed_queues: {type: dict}
      unchecked: {type: list, elements: str}
      faults: {type: list, elements: str}
  canary:
    options:
      lease_seconds: {type: int, default: 60}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      state:
        type: str
        default: checked
        choices: [checked, remembered]
      fingerprint: {type: str}
      image: {type: str, default: 'registry.k8s.io/pause:3.10'}
      pod:
        type: dict
        default: {}
      sandbox_values:
        type: dict
        default: {}
      outage_drill: {type: bool, default: false}
      extra_checks: {type: str, default: ''}
      helm_binary: {type: str, default: helm}
      timeout: {type: int, default: 300}
    returns:
      checks:
        type: dict
        names: [passed, failed]
      remembered: {type: bool}
      ran: {type: bool}
      fingerprint: {type: str}
      unchecked: {type: list, elements: str}
  controller_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      namespace: {type: str}
      require_healthy: {type: bool, default: false}
    returns:
      installed: {type: bool}
      ready: {type: bool}
      healthy: {type: bool}
      faults: {type: list, elements: str}
      namespace: {type: str}
      version: {type: str}
      replicas: {type: int}
      ready_replicas: {type: int}
      restarts: {type: int}
      oom_kills: {type: int}
      webhook_answers: {type: bool}
      certificate:
        type: dict
        names: [expires_at, state, valid, expiring, mismatched, missing, unknown]
      api_services:
        type: list
        elements: dict
        names: [name, available, reason]
      stored_versions: {type: dict}
      capacity:
        type: dict
        names: [workloads, estimated_memory, memory_limit]
  controller_recovery:
    options:
      lease_seconds: {type: int, default: 60}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      memory: {type: str}
      replicas: {type: int, default: 1}
      timeout: {type: int, default: 300}
    returns:
      cause: {type: str}
      changes: {type: list, elements: str}
  delete_job:
    options:
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      job_ids: {type: list, elements: str, required: true}
      deployment: {type: str, required: true}
      timeout: {type: int, default: 180}
    returns:
      removed: {type: list, elements: str}
      not_found: {type: list, elements: str}
      not_removed: {type: dict}
      left_alone: {type: list, elements: str}
      changes: {type: list, elements: str}
  deployment:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment:
        type: str
        required: true
        aliases: [name]
      state:
        type: str
        required: true
        choices: [enabled, disabled, rolled_back, resuming]
      namespaces:
        type: list
        elements: raw
        default: []
      withdraw_unlisted: {type: bool, default: false}
      projects:
        type: dict
        default: {}
      project_queue_template: {type: str, default: 'ma-{project}'}
      project_queue_overrides:
        type: dict
        default: {}
      reason: {type: str, default: no reason given}
      resume_after_rollback:
        type: list
        elements: str
        default: []
      rollback_id: {type: str}
      namespace_prefix: {type: str}
      label_domain: {type: str}
      local_queue: {type: str}
      external_submitter: {type: bool}
      external_submitter_off: {type: bool, default: false}
      planned_install: {type: dict}
    returns:
      admission_enabled: {type: bool}
      switched_on: {type: bool}
      rollback_id: {type: str}
      still_enrolling: {type: bool}
      work: {type: list, elements: dict}
      changes: {type: list, elements: str}
  deployment_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment:
        type: str
        required: true
        aliases: [name]
      remains: {type: bool, default: false}
    returns:
      admission_enabled: {type: bool}
      recorded: {type: bool}
      changed_at: {type: str}
      reason: {type: str}
      rollback:
        type: dict
        names: [id, at, reason, external_submitter_off]
      rollback_id: {type: str}
      still_enrolling: {type: bool}
      external_submitter: {type: bool}
      namespace_prefix: {type: str}
      label_domain: {type: str}
      local_queue: {type: str}
      namespaces:
        type: list
        elements: dict
        names: [name, role, services]
      cluster_id: {type: str}
      owner: {type: str}
      destinations: {type: dict}
      passed_stages: {type: dict}
      remains:
        type: dict
        names: [waiting, running, work, can_still_enrol, outage_blocks, what, next]
  drain:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      scope:
        type: str
        default: deployment
        choices: [deployment, cluster]
      until:
        type: str
        default: empty
        choices: [empty, idle]
      timeout: {type: int, default: 3600}
      interval: {type: int, default: 5}
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
    returns:
      drained: {type: bool}
      remaining_count: {type: int}
      backlog_count: {type: int}
      remaining:
        type: list
        elements: dict
        names: [kind, namespace, name, state, service, queue, deployments, job_id, created, cause]
      findings:
        type: list
        elements: dict
        names: [code, what, next]
      history: {type: list, elements: str}
      changes: {type: list, elements: str}
  enrollment:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      namespaces: {type: list, elements: raw, required: true}
      deployment: {type: str, required: true}
      state:
        type: str
        default: present
        choices: [present, absent]
      local_queue: {type: str}
    returns:
      changes: {type: list, elements: str}
      work:
        type: list
        elements: dict
        names: [namespace, kind, name, why]
      rollback_id: {type: str}
  gated_job:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      namespace: {type: str, required: true}
      state:
        type: str
        required: true
        choices: [gated, open, absent]
      held: {type: bool}
      definition: {type: raw}
      definition_file: {type: path}
      kind:
        type: str
        choices: [Job, RayCluster, TrainJob, RayJob]
      name: {type: str}
      project: {type: str}
      project_label: {type: str}
      runtimes:
        type: list
        elements: dict
        options:
          kind:
            type: str
            default: ClusterTrainingRuntime
            choices: [ClusterTrainingRuntime, TrainingRuntime]
          name: {type: str, required: true}
      require_readmission_gate: {type: bool, default: false}
      template: {type: str, default: 'ma-{project}'}
      overrides:
        type: dict
        default: {}
      deployment: {type: str}
      mode:
        type: str
        choices: [kueue, plain]
      priority_class: {type: str}
      labels:
        type: dict
        default: {}
      keep_labels:
        type: list
        elements: str
        default: []
      event_log: {type: path}
      timeout: {type: int, default: 60}
    returns:
      status:
        type: str
        names: [Queued, Suspended, Admitted, Finished, Absent]
      reason:
        type: str
        names: [AwaitingAdmission, Gated, Held, Succeeded, Failed, ClusterAdmitted, Admitted, KueueQueueNotFound, KueueQueueCheckFailed,
          PodsRemain, ModeChanged, NoReadmissionGate, KueueTakesOver, ProbeForbidden]
      queued:
        type: bool
        names: [Queued]
      gated: {type: bool}
      held: {type: bool}
      mode:
        type: str
        names: [kueue, plain]
      project: {type: str}
      queue: {type: str}
      workload: {type: str}
      message: {type: str}
      admissions: {type: int}
      capabilities:
        type: dict
        names: [readmission_gate, supported, reason]
      dropped: {type: list, elements: str}
      remaining_pods: {type: list, elements: str}
      retryable: {type: bool}
      event:
        type: dict
        names: [kueue_project_queue]
      changes: {type: list, elements: str}
  janitor:
    options:
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      grace_seconds: {type: int, default: 3600}
      free_sandboxes: {type: bool, default: false}
      timeout: {type: int, default: 180}
    returns:
      removed: {type: list, elements: str}
      not_removed: {type: dict}
      in_grace: {type: list, elements: str}
      stopped: {type: list, elements: str}
      freed: {type: list, elements: str}
      running: {type: int}
      unrelated: {type: list, elements: str}
      orphaned_sandboxes:
        type: list
        elements: dict
        names: [job_id, namespace, services, quota, removed]
      changes: {type: list, elements: str}
  project_queue_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      namespace: {type: str, required: true}
      project: {type: str}
      template: {type: str, default: 'ma-{project}'}
      overrides:
        type: dict
        default: {}
      deployment: {type: str}
      event_log: {type: path}
    returns:
      enabled: {type: bool}
      project: {type: str}
      queue: {type: str}
      cluster_queue: {type: str}
      api_version: {type: str}
      reason:
        type: str
        names: [KueueQueueNotFound, KueueQueueCheckFailed]
      retryable: {type: bool}
      event:
        type: dict
        names: [kueue_project_queue]
  project_queues:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      projects: {type: dict, required: true}
      template: {type: str, default: 'ma-{project}'}
      overrides:
        type: dict
        default: {}
      state:
        type: str
        default: present
        choices: [present, absent]
    returns:
      queues:
        type: list
        elements: dict
        names: [namespace, project, name]
      work:
        type: list
        elements: dict
        names: [namespace, kind, name, why]
      changes: {type: list, elements: str}
  queue_hold:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      name: {type: str}
      names: {type: list, elements: str}
      state:
        type: str
        required: true
        choices: [held, open]
      evict: {type: bool, default: false}
      confirm_eviction: {type: str}
      timeout: {type: int, default: 180}
    returns:
      queues:
        type: list
        elements: dict
        names: [name]
      stop_policy:
        type: str
        names: [stopPolicy, None, Hold, HoldAndDrain]
      previous_stop_policy: {type: str}
      waiting: {type: int}
      running: {type: int}
      evicted: {type: list, elements: str}
  queue_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      names: {type: list, elements: str}
      others: {type: bool, default: false}
      detail: {type: bool, default: false}
      top: {type: int, default: 10}
      node_autoscaler: {type: bool, default: false}
      query: {type: str}
    returns:
      missing_queues: {type: list, elements: str}
      queues:
        type: list
        elements: dict
        names: [name, partition, active, held, message, pending, reserving, admitted, budget, reserved, used, free, flavors,
          borrowed, lent, cohort, available, admission_checks, concurrent_admission, holders, holder_count, oldest, causes,
          faults, count, preempted_count, preempted, work, by, by_queue, reason, at]
      unqueued: {type: dict}
      controller_fault: {type: str}
      result: {type: raw}
  queues:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      queues: {type: dict}
      cohorts:
        type: dict
        default: {}
      priority_classes:
        type: dict
        default: {}
      manifests:
        type: raw
        default: []
      guardrails: {type: raw, default: 'off'}
      namespaces:
        type: dict
        default: {}
      name_prefix: {type: str, default: hawk}
      quotas_only: {type: bool, default: false}
      overwrite_quotas: {type: bool, default: false}
      strand_work: {type: bool, default: false}
      exceed_budget: {type: bool, default: false}
      after_controller: {type: bool, default: false}
      adopt: {type: bool, default: false}
      timeout: {type: int, default: 300}
    returns:
      queues: {type: dict}
      flavors:
        type: dict
        names: [name, budget]
      destinations:
        type: dict
        names: [name_prefix, flavor, cluster_queues, priority_classes]
      excess:
        type: list
        elements: dict
        names: [queue, excess, holders, flavor]
      stranded: {type: list, elements: dict}
      outlook:
        type: dict
        names: [unconfirmed]
      stopped: {type: list, elements: str}
      changes: {type: list, elements: str}
  runner:
    options:
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      job_id: {type: str}
      job_type: {type: str}
      job_subject: {type: str}
      job_template: {type: dict}
      job_priority: {type: str}
      job_force: {type: bool}
      job_email: {type: str}
      job_human: {type: str}
      job_resources: {type: raw}
      job_file: {type: path}
      deployment: {type: str, required: true}
      app_name: {type: str, default: hawk}
      sandbox_cluster_role: {type: str}
      sandbox_admission:
        type: str
        default: service
        choices: [service, whole]
      runner_hook: {type: bool, default: true}
      guard_enabled: {type: bool, default: false}
      limit: {type: int, default: 128}
      event_log: {type: path}
      timeout: {type: int, default: 180}
      helm_binary: {type: path}
    returns:
      job_id: {type: str}
      namespace: {type: str}
      sandbox_namespace: {type: str}
      service_account: {type: str}
      enrolled: {type: bool}
      queue: {type: str}
      priority_class: {type: str}
      resumed: {type: bool}
      hooked: {type: bool}
      decision:
        type: str
        names: [observed_count, limit, event, submission_guard]
      problem: {type: dict}
      changes: {type: list, elements: str}
  sandbox:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      name: {type: str, required: true}
      job_id: {type: str, required: true}
      deployment: {type: str, required: true}
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      values: {type: dict}
      values_file: {type: path}
      state:
        type: str
        default: present
        choices: [present, absent]
      max_limit_ratio: {type: int, default: 20}
      helm_binary: {type: path}
    returns:
      namespace: {type: str}
      enrolled: {type: bool}
      queue: {type: str}
      priority_class: {type: str}
      services: {type: dict}
      added:
        type: list
        elements: dict
        names: [requests, limits, container, service]
      faults: {type: list, elements: str}
      changes: {type: list, elements: str}
  sizing:
    options:
      lease_seconds: {type: int, default: 60}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      production: {type: bool, default: true}
      confirm:
        type: list
        elements: str
        default: []
      jobs: {type: int, default: 100}
      pods: {type: int, default: 9900}
      namespaces: {type: int, default: 200}
      hold_seconds: {type: int, default: 1200}
      restart: {type: bool, default: true}
      healthy_seconds: {type: int, default: 600}
      clean_up_only: {type: bool, default: false}
      timeout: {type: int, default: 600}
      interval: {type: int, default: 10}
      canary_image: {type: str, default: 'registry.k8s.io/pause:3.10'}
      canary_pod:
        type: dict
        default: {}
      canary_sandbox_values:
        type: dict
        default: {}
      canary_timeout: {type: int, default: 300}
      helm_binary: {type: str, default: helm}
    returns:
      steps:
        type: dict
        names: [passed, failed]
      backlog:
        type: dict
        names: [jobs, pods, namespaces, hold_seconds]
      version: {type: str}
      checks: {type: dict}
      memory:
        type: dict
        names: [peak, peak_by_step, limit, not_measured]
      restarts: {type: int}
      oom_kills: {type: int}
      cold_start:
        type: dict
        names: [webhook_seconds, admission_seconds]
      recommended_resources:
        type: dict
        names: [kueue_controller_resources]
      not_established: {type: list, elements: str}
      history: {type: list, elements: str}
  stop_job:
    options:
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      job_ids: {type: list, elements: str, required: true}
      deployment: {type: str, required: true}
      timeout: {type: int, default: 180}
    returns:
      stopped: {type: list, elements: str}
      not_found: {type: list, elements: str}
      history: {type: list, elements: str}
      changes: {type: list, elements: str}
  submission_guard:
    options:
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      subject: {type: str, required: true}
      deployment: {type: str, required: true}
      limit: {type: int, default: 128}
      force: {type: bool, default: false}
      event_log: {type: path}
      app_name: {type: str, default: hawk}
    returns:
      decision:
        type: str
        names: [accepted, forced, rejected]
      observed_count: {type: int}
      limit: {type: int}
      event:
        type: dict
        names: [hawk_submission_guard]
      problem: {type: dict}
  survey:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      path: {type: path, required: true}
      host_name: {type: str}
      overwrite: {type: bool, default: false}
      node_autoscaler: {type: bool, default: false}
    returns:
      survey:
        type: dict
        contains:
          path: {type: str}
          written: {type: bool}
          cluster_id: {type: str}
          found:
            type: str
            names: [none, theirs, ours]
          queues: {type: dict}
          namespaces:
            type: list
            elements: dict
            names: [kueue_namespaces]
          shapes: {type: dict}
          admission_enabled: {type: bool}
          broken_promises: {type: list, elements: str}
          left_out: {type: list, elements: str}
  telemetry:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      datadog: {type: str, default: ''}
      prometheus: {type: str, default: ''}
      prometheus_labels:
        type: dict
        default: {}
      wait_alert_seconds: {type: int, default: 3600}
    returns:
      scrapers: {type: list, elements: str}
  uninstall:
    options:
      lease_seconds: {type: int, default: 60}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      deployment: {type: str, required: true}
      confirm:
        type: list
        elements: str
        default: []
      backup_path: {type: path, required: true}
      controller_namespace: {type: str, default: kueue-system}
      controller_external: {type: bool, default: false}
      timeout: {type: int, default: 300}
      helm_binary: {type: path}
    returns:
      obstacles:
        type: list
        elements: dict
        names: [code, what, next]
      backup_path: {type: str}
      cron_jobs: {type: list, elements: str}
      changes: {type: list, elements: str}
  usage_info:
    options:
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      prometheus_url: {type: str, required: true}
      prometheus_token: {type: str, default: ''}
      prometheus_username: {type: str, default: ''}
      prometheus_password: {type: str, default: ''}
      prometheus_ca_cert: {type: path}
      prometheus_tenant: {type: str, default: ''}
      labels:
        type: dict
        default: {}
      period: {type: str, default: 7d}
      start: {type: str, default: ''}
      end: {type: str, default: ''}
      csv: {type: path}
      csv_suffix: {type: str}
      timeout: {type: int, default: 120}
    returns:
      report:
        type: dict
        contains:
          prometheus_url: {type: str}
          labels: {type: dict}
          start: {type: str}
          end: {type: str}
          step_seconds: {type: float}
          coverage: {type: float}
          gaps:
            type: list
            elements: dict
            names: [start, end, seconds, reason, no_data, no_quota_metrics]
          queues:
            type: list
            elements: dict
            names: [name, resources, hours, quota_used, evictions]
          csv: {type: str}
  workload_priority:
    options:
      namespace_prefix: {type: str, default: inspect}
      label_domain: {type: str, default: inspect-ai.metr.org}
      kubeconfig: {type: raw}
      context: {type: str}
      cluster_id: {type: str}
      host: {type: str}
      api_key: {type: str}
      username: {type: str}
      password: {type: str}
      validate_certs:
        type: bool
        aliases: [verify_ssl]
      ca_cert:
        type: path
        aliases: [ssl_ca_cert]
      client_cert:
        type: path
        aliases: [cert_file]
      client_key:
        type: path
        aliases: [key_file]
      proxy: {type: str}
      no_proxy: {type: str}
      proxy_headers:
        type: dict
        options:
          proxy_basic_auth: {type: str}
          basic_auth: {type: str}
          user_agent: {type: str}
      persist_config: {type: bool}
      impersonate_user: {type: str}
      impersonate_groups: {type: list, elements: str}
      request_timeout: {type: int, default: 30}
      job_id: {type: str}
      deployment: {type: str}
      workload: {type: str}
      namespace: {type: str}
      uid: {type: str}
      priority_class: {type: str}
      priority: {type: int}
      timeout: {type: int, default: 60}
    returns:
      namespace: {type: str}
      workload: {type: str}
      uid: {type: str}
      priority_class: {type: str}
      priority: {type: int}
      waiting: {type: bool}
      note: {type: str}
