# Every object that the release wrote for `staging`, which is on, and for `dev`, which is rolled back.
- apiVersion: v1
  kind: Namespace
  metadata:
    name: dev-team
    labels:
      gatehouse.kueue/standing-for: dev
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
      kubernetes.io/metadata.name: dev-team
- apiVersion: v1
  kind: Namespace
  metadata:
    name: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      kubernetes.io/metadata.name: gatehouse-kueue
- apiVersion: v1
  kind: Namespace
  metadata:
    name: staging
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      kubernetes.io/metadata.name: staging
- apiVersion: v1
  kind: Namespace
  metadata:
    name: team
    labels:
      gatehouse.kueue/standing-for: staging
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
      kubernetes.io/metadata.name: team
- apiVersion: v1
  kind: Namespace
  metadata:
    name: training
    labels:
      gatehouse.kueue/standing-for: staging
      hawk-admission-managed: 'true'
      hawk-admission-role: training
      kubernetes.io/metadata.name: training
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: cluster
    namespace: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: cluster
  data:
    record.json: |
      {
        "controller": {
          "acknowledged": [],
          "external": false,
          "fingerprint": "179b72e987d83d01",
          "integrations": [
            "batch/job",
            "pod",
            "statefulset"
          ],
          "namespace": "kueue-system",
          "revision": 2,
          "version": "0.17.8"
        },
        "destinations": {
          "cluster_queues": {
            "runners": "hawk-runners",
            "sandboxes": "hawk-sandboxes",
            "training": "hawk-training"
          },
          "flavor": "hawk-default",
          "name_prefix": "hawk",
          "priority_classes": {
            "high": "hawk-high",
            "low": "hawk-low",
            "medium": "hawk-medium"
          },
          "published_at": "2026-12-29T03:46:51Z"
        },
        "owner": "staging",
        "raised_memory": {
          "limit": "3Gi",
          "request": "2304Mi"
        },
        "version": 1
      }
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: deployment-dev
    namespace: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: deployment
  data:
    record.json: |
      {
        "admission_enabled": false,
        "changed_at": "2026-12-29T03:49:51Z",
        "deployment": "dev",
        "external_submitter": true,
        "label_domain": "example.org",
        "local_queue": "main",
        "namespace_prefix": "dev",
        "reason": "a second drill",
        "resumed_rollback_id": "rb-a2b1a0e3",
        "rollback": {
          "at": "2026-12-29T03:49:51Z",
          "external_submitter_off": true,
          "id": "rb-d9237d3d",
          "reason": "a second drill"
        },
        "version": 1
      }
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: deployment-staging
    namespace: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: deployment
  data:
    record.json: |
      {
        "admission_enabled": true,
        "changed_at": "2026-12-29T03:48:36Z",
        "deployment": "staging",
        "external_submitter": false,
        "label_domain": "inspect-ai.metr.org",
        "local_queue": "default",
        "namespace_prefix": "inspect",
        "reason": "kueue_admission_enabled is true",
        "resumed_rollback_id": null,
        "rollback": null,
        "version": 1
      }
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: stages
    namespace: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: stages
  data:
    record.json: |
      {
        "passed": {
          "canary": {
            "at": "2026-12-29T03:49:42Z",
            "by": "staging",
            "fingerprint": "4f056bb1f3b6d0a2"
          }
        },
        "version": 1
      }
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: telemetry
    namespace: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: telemetry
  data:
    record.json: |
      {
        "datadog": "default/default",
        "prometheus": "",
        "prometheus_labels": {},
        "version": 1,
        "wait_alert_seconds": 3600
      }
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    name: hawk-default
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec: {}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    name: hawk-linux
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec:
    nodeLabels:
      kubernetes.io/os: linux
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    name: hawk-spot
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec:
    nodeTaints:
      - effect: NoSchedule
        key: spot
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  metadata:
    name: hawk-high
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  description: Work of high priority.
  value: 100
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  metadata:
    name: hawk-low
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  description: Work of low priority.
  value: -100
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  metadata:
    name: hawk-medium
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  description: Work of medium priority.
  value: 0
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: AdmissionCheck
  metadata:
    name: hawk-restart
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec:
    controllerName: gatehouse.kueue/restart
  status:
    conditions:
      - lastTransitionTime: '2026-12-29T03:46:50Z'
        message: gatehouse.kueue.gated_job approves each start
        reason: Active
        status: 'True'
        type: Active
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    name: hawk-runners
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    annotations:
      gatehouse.kueue/applied-budget: |
        {
          "flavor": "hawk-default",
          "quotas": {
            "cpu": "4",
            "memory": "8Gi"
          },
          "version": 1
        }
  spec:
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector:
      matchLabels:
        hawk-admission-managed: 'true'
        hawk-admission-role: runner
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Never
      withinClusterQueue: Never
    queueingStrategy: BestEffortFIFO
    resourceGroups:
      - coveredResources:
          - cpu
          - memory
        flavors:
          - name: hawk-default
            resources:
              - name: cpu
                nominalQuota: '4'
              - name: memory
                nominalQuota: 8Gi
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    name: hawk-sandboxes
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    annotations:
      gatehouse.kueue/applied-budget: |
        {
          "flavor": "hawk-default",
          "quotas": {
            "cpu": "4",
            "memory": "8Gi"
          },
          "version": 1
        }
  spec:
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector:
      matchLabels:
        hawk-admission-managed: 'true'
        hawk-admission-role: sandbox
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Never
      withinClusterQueue: Never
    queueingStrategy: BestEffortFIFO
    resourceGroups:
      - coveredResources:
          - cpu
          - memory
        flavors:
          - name: hawk-default
            resources:
              - name: cpu
                nominalQuota: '4'
              - name: memory
                nominalQuota: 8Gi
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    name: hawk-training
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    annotations:
      gatehouse.kueue/applied-budget: |
        {
          "flavor": "hawk-default",
          "flavors": {
            "hawk-linux": {
              "cpu": "2",
              "memory": "4Gi"
            },
            "hawk-spot": {
              "cpu": "6",
              "memory": "12Gi"
            }
          },
          "quotas": {
            "cpu": "8",
            "memory": "16Gi"
          },
          "version": 2
        }
  spec:
    admissionChecksStrategy:
      admissionChecks:
        - name: hawk-restart
    flavorFungibility:
      whenCanBorrow: MayStopSearch
      whenCanPreempt: TryNextFlavor
    namespaceSelector:
      matchLabels:
        hawk-admission-managed: 'true'
        hawk-admission-role: training
    preemption:
      borrowWithinCohort:
        policy: Never
      reclaimWithinCohort: Never
      withinClusterQueue: Never
    queueingStrategy: BestEffortFIFO
    resourceGroups:
      - coveredResources:
          - cpu
          - memory
        flavors:
          - name: hawk-linux
            resources:
              - name: cpu
                nominalQuota: '2'
              - name: memory
                nominalQuota: 4Gi
          - name: hawk-spot
            resources:
              - name: cpu
                nominalQuota: '6'
              - name: memory
                nominalQuota: 12Gi
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    name: main
    namespace: dev-team
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    name: default
    namespace: team
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    name: default
    namespace: training
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  spec:
    clusterQueue: hawk-training
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    name: ma-vision
    namespace: training
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/project-queue: '1'
  spec:
    clusterQueue: hawk-training
    stopPolicy: None
- apiVersion: v1
  kind: Service
  metadata:
    name: gatehouse-kueue-metrics
    namespace: kueue-system
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      app.kubernetes.io/name: gatehouse-kueue-metrics
    annotations:
      ad.datadoghq.com/endpoints.checks: '{"openmetrics": {"instances": [{"openmetrics_endpoint": "https://%%host%%:8443/metrics",
        "namespace": "kueue", "raw_metric_prefix": "kueue_", "metrics": ["pending_workloads", "admitted_active_workloads",
        "admitted_workloads", "cluster_queue_nominal_quota", "cluster_queue_resource_usage", "quota_reserved_wait_time_seconds",
        "admission_wait_time_seconds", "evicted_workloads"], "exclude_metrics_by_labels": {"cluster_queue": ["^(?!(hawk\\-runners|hawk\\-sandboxes|hawk\\-training)$)"],
        "flavor": ["^(?!(hawk\\-default|hawk\\-linux|hawk\\-spot)$)"], "resource": ["^(?!(cpu|memory)$)"], "priority_class":
        ["^(?!(hawk\\-high|hawk\\-low|hawk\\-medium|)$)"], "replica_role": ["^follower$"]}, "histogram_buckets_as_distributions":
        true, "tls_verify": false, "tls_ignore_warning": true, "auth_token": {"reader": {"type": "file", "path": "/var/run/secrets/kubernetes.io/serviceaccount/token"},
        "writer": {"type": "header", "name": "Authorization", "value": "Bearer <TOKEN>"}}}]}}'
  spec:
    clusterIP: None
    internalTrafficPolicy: Cluster
    ports:
      - name: https
        port: 8443
        protocol: TCP
        targetPort: metrics
    selector:
      app.kubernetes.io/instance: kueue
      app.kubernetes.io/name: kueue
      control-plane: controller-manager
    sessionAffinity: None
    type: ClusterIP
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: gatehouse-kueue-metrics
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  rules:
    - nonResourceURLs:
        - /metrics
      verbs:
        - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: gatehouse-kueue-metrics
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: gatehouse-kueue-metrics
  subjects:
    - kind: ServiceAccount
      name: default
      namespace: default
