# What the release was given. The tests give the same again.
inventory:
  staging:
    kueue_queues:
      runners: {cpu: 4, memory: 8Gi}
      sandboxes: {cpu: 4, memory: 8Gi}
      training: {cpu: 2, memory: 4Gi, gated_jobs: true, cohort: research, borrowing_limit: {cpu: 1}}
    kueue_cohorts:
      research: {cpu: 2, memory: 4Gi}
    kueue_guardrails: deny
    kueue_gated_job_kinds: [Job]
    kueue_namespaces:
      - {name: team, role: runner}
      - {name: training, queue: training}
      - {name: web, queue: runners, services: exempt}
    kueue_projects: {training: [vision]}
    kueue_telemetry_prometheus: openshift-monitoring/prometheus-k8s
  dev:
    kueue_namespaces:
      - {name: dev-team, queue: runners}
# It was in the kueue_namespaces of staging at first.
departed: {name: departed, role: runner}
# Its switch is listed in the webhooks, since the credentials could write no ClusterRole.
listed_switch:
  deployment: ops
  namespace_prefix: ops
  namespaces:
    - {name: ops-team, role: runner}
runner:
  deployment: staging
  job_subject: alice
  job_type: eval-set
  job_template:
    spec:
      containers:
        - {name: main, image: idle, resources: {requests: {cpu: 1, memory: 64Mi}}}
  job_resources:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {model: small}}
gated_job:
  deployment: staging
  namespace: training
  project: vision
  definition:
    kind: Job
    metadata: {name: train}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: idle, resources: {requests: {cpu: 1, memory: 64Mi}}}
