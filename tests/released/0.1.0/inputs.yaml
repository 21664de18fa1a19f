# What the release was given. The tests give the same again.
inventory:
  staging:
    kueue_queues:
      runners: {cpu: 4, memory: 8Gi}
      sandboxes: {cpu: 4, memory: 8Gi}
      training:
        gated_jobs: true
        flavors:
          - {name: linux, node_labels: {kubernetes.io/os: linux}, budget: {cpu: 2, memory: 4Gi}}
          - {name: spot, node_taints: [{key: spot, effect: NoSchedule}], budget: {cpu: 6, memory: 12Gi}}
    kueue_gated_job_kinds: [Job]
    kueue_namespaces:
      - {name: team, role: runner}
      - {name: training, role: training}
    kueue_projects: {training: [vision]}
    kueue_telemetry_datadog: default/default
  dev:
    kueue_namespaces:
      - {name: dev-team, role: runner}
    kueue_label_domain: example.org
    kueue_local_queue: main
    kueue_external_submitter: true
runner:
  deployment: staging
  job_subject: alice
  job_template:
    spec:
      containers:
        - {name: main, image: idle, resources: {requests: {cpu: 1, memory: 64Mi}}}
sandbox:
  deployment: staging
  job_id: eval
  name: box
  values:
    services:
      default: {image: idle, resources: {requests: {cpu: 100m, memory: 64Mi}}}
gated_job:
  definition:
    kind: Job
    metadata: {name: train}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: idle, resources: {requests: {cpu: 1, memory: 64Mi}}}
