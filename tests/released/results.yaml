# The keys and types that the release returned and published in tests/integration/test_released_state.py.
# A list with one entry stands for a list that is not empty, and whose entries all have that shape.
admission_info:
  changed: bool
  jobs:
    - id: str
      kind: str
      namespace: str
      name: str
      uid: str
      submitter: str
      created_at: str
      deleting: bool
      summary: str
      status: str
      admission: {state: str, queue: str, cluster_queue: str, flavors: list, checks: list, priority_class: str, priority: number,
        workload: str, reason: str, message: str, queued_at: str, reserved_at: str, admitted_at: str, cause: any, fault: bool,
        why: any, next: any, command: any}
      services:
        - id: str
          kind: str
          namespace: str
          name: str
          uid: str
          submitter: str
          created_at: str
          deleting: bool
          summary: str
          status: str
          admission: {state: str, queue: str, cluster_queue: str, flavors: list, checks: list, priority_class: str, priority: number,
            workload: str, reason: str, message: str, queued_at: str, reserved_at: str, admitted_at: str, cause: any,
            fault: bool, why: any, next: any, command: any}
  cache: str
admission_info.waiting:
  changed: bool
  jobs:
    - id: str
      kind: str
      namespace: str
      name: str
      uid: str
      submitter: any
      created_at: str
      deleting: bool
      summary: str
      status: str
      admission: {state: str, queue: str, cluster_queue: str, flavors: list, checks: list, priority_class: str, priority: number,
        workload: str, reason: str, message: str, queued_at: str, reserved_at: str, admitted_at: str, cause: str, why: str,
        next: str, command: str, fault: bool}
  cache: str
budget_info:
  changed: bool
  queues:
    runners: {cpu: str, memory: str}
    sandboxes: {cpu: str, memory: str}
    training: {cpu: str, memory: str}
  flavors:
    training:
      - name: str
        budget: {cpu: str, memory: str}
  shapes:
    runners:
      - name: any
        pods: number
        requests: {cpu: str, memory: str}
        uncovered: list
        fit: number
        limited_by: str
  capacity: list
  unchecked: list
canary:
  changed: bool
  changes: list
  remembered: bool
  ran: bool
  fingerprint: str
  checks: {telemetry: str, scan: str, eval_set: str, sandbox: str, queueing: str, priority: str, cancellation: str, unschedulable: str,
    outage: str, clean_up: str}
  unchecked: list
controller_info:
  changed: bool
  installed: bool
  ready: bool
  healthy: bool
  faults: list
  namespace: str
  version: str
  replicas: number
  ready_replicas: number
  restarts: number
  oom_kills: number
  webhook_answers: any
  certificate: {state: str, expires_at: any}
  api_services: list
  stored_versions: {workloads.kueue.x-k8s.io: list}
  capacity: {workloads: number, memory_limit: str, estimated_memory: str}
controller_recovery: {changed: bool, changes: list, cause: any}
deployment: {changed: bool, changes: list, deployment: str, admission_enabled: bool, changed_at: str, reason: str, rollback: any,
  namespace_prefix: str, label_domain: str, local_queue: str, external_submitter: bool, resuming: bool, recorded: bool,
  rollback_id: str, still_enrolling: bool, switched_on: bool}
deployment.refused: {changed: bool, changes: list, rollback_id: str, failed: bool, msg: str}
deployment_info:
  changed: bool
  deployment: str
  admission_enabled: bool
  changed_at: str
  reason: str
  rollback: any
  namespace_prefix: str
  label_domain: str
  local_queue: str
  external_submitter: bool
  resuming: bool
  recorded: bool
  rollback_id: any
  still_enrolling: bool
  cluster_id: str
  owner: str
  destinations:
    name_prefix: str
    flavor: str
    cluster_queues: {runners: str, sandboxes: str, training: str}
    priority_classes: {high: str, low: str, medium: str}
    published_at: str
  passed_stages: {install: str, canary: str}
  namespaces:
    - {name: str, role: str}
deployment_info.rolled_back:
  changed: bool
  deployment: str
  admission_enabled: bool
  changed_at: str
  reason: str
  rollback: {id: str, at: str, reason: str, external_submitter_off: bool}
  namespace_prefix: str
  label_domain: str
  local_queue: str
  external_submitter: bool
  resuming: bool
  recorded: bool
  rollback_id: str
  still_enrolling: bool
  cluster_id: str
  owner: str
  destinations:
    name_prefix: str
    flavor: str
    cluster_queues: {runners: str, sandboxes: str, training: str}
    priority_classes: {high: str, low: str, medium: str}
    published_at: str
  passed_stages: {install: str, canary: str}
  namespaces:
    - {name: str, role: str}
drain.refused:
  changed: bool
  changes: list
  drained: bool
  progress: str
  news: list
  remaining_count: number
  remaining:
    - {kind: str, namespace: str, name: str, state: str, service: bool, queue: str, deployments: list, job_id: any, created: str}
  findings:
    - {code: str, what: str, next: str}
  failed: bool
  msg: str
enrollment: {changed: bool, changes: list}
gated_job: {changed: bool, changes: list, status: str, reason: str, queued: bool, gated: bool, held: bool, mode: str,
  project: str, queue: str, workload: str, message: str}
gated_job.absent: {changed: bool, changes: list, status: str, reason: str, queued: bool, gated: bool, held: bool, remaining_pods: list}
gatehouse_budgets:
  changed: bool
  excess: list
  queues:
    runners: {cpu: str, memory: str}
    sandboxes: {cpu: str, memory: str}
    training: {cpu: str, memory: str}
gatehouse_delete_job: {changed: bool, changes: list, check_mode: bool, failure: any, left_alone: list, not_found: list,
  not_removed: dict, removed: list, succeeded: bool}
gatehouse_doctor: {checked: list, cluster_id: str, deployment: str, faults: list, healthy: bool, warnings: list}
gatehouse_drain: {changed: bool, changes: list, check_mode: bool, drained: bool, failure: any, findings: list, history: list,
  progress: str, remaining: list, remaining_count: number, succeeded: bool}
gatehouse_enroll: {admission_enabled: bool}
gatehouse_janitor: {changed: bool, changes: list, check_mode: bool, failure: any, in_grace: list, not_removed: dict, orphaned_sandboxes: list,
  removed: list, running: number, succeeded: bool, unrelated: list}
gatehouse_recover: {cause: any, changes: list, succeeded: bool}
gatehouse_rollback:
  admission_enabled: bool
  failure: any
  remains:
    can_still_enrol:
      - {next: str, what: str}
    controller_up: bool
    outage_blocks:
      - {next: str, what: str}
    running: number
    waiting: number
    work: list
  rollback: {at: str, external_submitter_off: bool, id: str, reason: str}
  rollback_id: str
  still_enrolling: bool
  succeeded: bool
gatehouse_rollout:
  check_mode: bool
  deployments:
    staging:
      admission_enabled: bool
      failure: any
      stages: {canary: str, expand: str, install: str, validate: str}
  stages: list
  succeeded: bool
  switched_off_again: list
  unchecked: list
gatehouse_status:
  admission_enabled: bool
  cluster_id: str
  controller_fault: any
  deployment: str
  files: list
  jobs: any
  queues:
    - active: bool
      admission_checks: list
      admitted: number
      budget: {cpu: str, memory: str}
      causes: dict
      concurrent_admission: bool
      faults: list
      flavors:
        - budget: {cpu: str, memory: str}
          free: {cpu: str, memory: str}
          name: str
          reserved: {cpu: str, memory: str}
          used: {cpu: str, memory: str}
      free: {cpu: str, memory: str}
      held: bool
      holder_count: number
      holders: list
      message: str
      name: str
      oldest: list
      partition: str
      pending: number
      reserved: {cpu: str, memory: str}
      reserving: number
      used: {cpu: str, memory: str}
  read_at: str
  unqueued: {causes: dict, faults: list, holder_count: number, holders: list, oldest: list}
gatehouse_status.queue_with_work:
  active: bool
  admission_checks: list
  admitted: number
  budget: {cpu: str, memory: str}
  causes: dict
  concurrent_admission: bool
  faults: list
  flavors:
    - budget: {cpu: str, memory: str}
      free: {cpu: str, memory: str}
      name: str
      reserved: {cpu: str, memory: str}
      used: {cpu: str, memory: str}
  free: {cpu: str, memory: str}
  held: bool
  holder_count: number
  holders:
    - deployment: str
      id: str
      namespace: str
      requests: {cpu: str, memory: str}
      share: number
      submitter: str
      workloads: number
  message: str
  name: str
  oldest: list
  partition: str
  pending: number
  reserved: {cpu: str, memory: str}
  reserving: number
  used: {cpu: str, memory: str}
gatehouse_submit: {changed: bool, enrolled: bool, failed: bool, job_id: str, namespace: str, priority_class: str, queue: str,
  resumed: bool, sandbox_namespace: any, service_account: str}
gatehouse_telemetry: {cloudwatch_log_group: any, scrapers: list}
janitor: {changed: bool, changes: list, running: number, in_grace: list, unrelated: list, orphaned_sandboxes: list, removed: list,
  not_removed: dict}
project_queue_info: {changed: bool, enabled: bool, project: str, queue: str, cluster_queue: str, api_version: str}
project_queues:
  changed: bool
  changes: list
  queues:
    - {namespace: str, project: str, name: str}
queue_hold: {changed: bool, changes: list, stop_policy: str, previous_stop_policy: str, waiting: number, running: number,
  evicted: list}
queue_info:
  changed: bool
  queues:
    - name: str
      active: bool
      held: bool
      message: str
      concurrent_admission: bool
      admission_checks: list
      pending: number
      reserving: number
      admitted: number
      budget: {cpu: str, memory: str}
      reserved: {cpu: str, memory: str}
      used: {cpu: str, memory: str}
      free: {cpu: str, memory: str}
      flavors:
        - name: str
          budget: {cpu: str, memory: str}
          reserved: {cpu: str, memory: str}
          used: {cpu: str, memory: str}
          free: {cpu: str, memory: str}
      partition: str
      holders: list
      holder_count: number
      oldest: list
      causes: dict
      faults: list
  unqueued: {holders: list, holder_count: number, oldest: list, causes: dict, faults: list}
  controller_fault: any
queues:
  changed: bool
  changes: list
  queues:
    runners: {cpu: str, memory: str}
    sandboxes: {cpu: str, memory: str}
    training: {cpu: str, memory: str}
  flavors:
    training:
      - name: str
        budget: {cpu: str, memory: str}
  destinations:
    name_prefix: str
    flavor: str
    cluster_queues: {runners: str, sandboxes: str, training: str}
    priority_classes: {high: str, low: str, medium: str}
  stopped: list
  excess: list
queues.refused: {changed: bool, changes: list, edits: list, failed: bool, msg: str}
runner: {changed: bool, changes: list, job_id: str, namespace: str, sandbox_namespace: str, service_account: str, enrolled: bool,
  queue: str, priority_class: str, resumed: bool}
runner.refused:
  changed: bool
  changes: list
  problem: {title: str, status: number, code: str, detail: str}
  failed: bool
  msg: str
sandbox:
  changed: bool
  changes: list
  namespace: str
  enrolled: bool
  queue: str
  priority_class: str
  services: {default: str}
submission_guard: {changed: bool, decision: str, observed_count: number, limit: number}
telemetry: {changed: bool, changes: list, scrapers: list}
uninstall.refused:
  changed: bool
  changes: list
  obstacles:
    - {code: str, what: str, next: str}
  failed: bool
  msg: str
workload_priority: {changed: bool, changes: list, namespace: str, workload: str, uid: str, priority_class: str, priority: number,
  waiting: bool, note: str}
# From the release's documentation and source, and not from a run.
gatehouse_uninstall: {backup_path: str, changes: list, check_mode: bool, cron_jobs: list, failure: any, succeeded: bool}
