# `staging` is on, `dev` is rolled back, and `ops` is on with its switch in the webhooks.
- apiVersion: v1
  kind: Namespace
  metadata:
    name: departed
    labels:
      gatehouse.kueue/standing-for: staging
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
- apiVersion: v1
  kind: Namespace
  metadata:
    name: dev-team
    labels:
      gatehouse.kueue/listed: '1'
      gatehouse.kueue/standing-for: dev
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
- apiVersion: v1
  kind: Namespace
  metadata:
    name: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
- apiVersion: v1
  kind: Namespace
  metadata:
    name: ops-team
    labels:
      gatehouse.kueue/standing-for: ops
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
- apiVersion: v1
  kind: Namespace
  metadata:
    name: staging
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
- apiVersion: v1
  kind: Namespace
  metadata:
    name: team
    labels:
      gatehouse.kueue/standing-for: staging
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
    annotations:
      gatehouse.kueue/older-work: |
        {
          "owners": [
            "Deployment/older"
          ],
          "version": 1
        }
- apiVersion: v1
  kind: Namespace
  metadata:
    name: training
    labels:
      gatehouse.kueue/listed: '1'
      gatehouse.kueue/standing-for: staging
      hawk-admission-managed: 'true'
      hawk-admission-role: training
- apiVersion: v1
  kind: Namespace
  metadata:
    name: web
    labels:
      gatehouse.kueue/listed: '1'
      gatehouse.kueue/services: exempt
      gatehouse.kueue/standing-for: staging
      hawk-admission-managed: 'true'
      hawk-admission-role: runner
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
          "fingerprint": "ae07ef2829f393de",
          "integrations": [
            "batch/job",
            "pod",
            "statefulset"
          ],
          "namespace": "kueue-system",
          "revision": 1,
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
          "published_at": "2027-01-02T11:59:39Z"
        },
        "owner": "staging",
        "raised_memory": null,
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
        "changed_at": "2027-01-02T12:00:03Z",
        "deployment": "dev",
        "external_submitter": false,
        "label_domain": "inspect-ai.metr.org",
        "local_queue": "default",
        "namespace_prefix": "dev",
        "reason": "a drill",
        "resumed_rollback_id": null,
        "rollback": {
          "at": "2027-01-02T12:00:03Z",
          "external_submitter_off": false,
          "id": "rb-f3f94204",
          "reason": "a drill"
        },
        "version": 1
      }
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: deployment-ops
    namespace: gatehouse-kueue
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: deployment
  data:
    record.json: |
      {
        "admission_enabled": true,
        "changed_at": "2027-01-02T12:00:04Z",
        "deployment": "ops",
        "external_submitter": false,
        "label_domain": "inspect-ai.metr.org",
        "local_queue": "default",
        "namespace_prefix": "ops",
        "reason": "no reason given",
        "resumed_rollback_id": null,
        "rollback": null,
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
        "changed_at": "2027-01-02T12:00:01Z",
        "deployment": "staging",
        "external_submitter": false,
        "label_domain": "inspect-ai.metr.org",
        "local_queue": "default",
        "namespace_prefix": "inspect",
        "reason": "kueue_admission_enabled is true",
        "resumed_rollback_id": "rb-80cecda2",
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
            "at": "2027-01-02T11:59:58Z",
            "by": "staging",
            "fingerprint": "2630f12a995fb2f3"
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
        "datadog": "",
        "prometheus": "openshift-monitoring/prometheus-k8s",
        "prometheus_labels": {},
        "version": 1,
        "wait_alert_seconds": 3600
      }
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: gatehouse-kueue-metrics
    namespace: kueue-system
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  automountServiceAccountToken: false
- apiVersion: v1
  kind: Secret
  metadata:
    name: gatehouse-kueue-metrics
    namespace: kueue-system
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    annotations:
      kubernetes.io/service-account.name: gatehouse-kueue-metrics
  type: kubernetes.io/service-account-token
- apiVersion: v1
  kind: Service
  metadata:
    name: gatehouse-kueue-metrics
    namespace: kueue-system
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      app.kubernetes.io/name: gatehouse-kueue-metrics
  spec:
    ports:
      - name: https
        protocol: TCP
        port: 8443
        targetPort: metrics
    selector:
      app.kubernetes.io/instance: kueue
      app.kubernetes.io/name: kueue
      control-plane: controller-manager
    clusterIP: None
    clusterIPs:
      - None
    type: ClusterIP
    sessionAffinity: None
    ipFamilies:
      - IPv4
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: gatehouse-kueue-metrics
    namespace: kueue-system
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  rules:
    - verbs:
        - get
        - list
        - watch
      apiGroups:
        - ''
      resources:
        - endpoints
        - pods
        - services
    - verbs:
        - get
        - list
        - watch
      apiGroups:
        - discovery.k8s.io
      resources:
        - endpointslices
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    name: gatehouse-kueue-metrics
    namespace: kueue-system
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  subjects:
    - kind: ServiceAccount
      name: prometheus-k8s
      namespace: openshift-monitoring
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: gatehouse-kueue-metrics
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: gatehouse-kueue-metrics
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  rules:
    - verbs:
        - get
      nonResourceURLs:
        - /metrics
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: gatehouse-kueue-switch-dev
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: switch
    annotations:
      gatehouse.kueue/record: |
        {
          "admission_enabled": false,
          "changed_at": "2027-01-02T12:00:03Z",
          "deployment": "dev",
          "external_submitter": false,
          "label_domain": "inspect-ai.metr.org",
          "local_queue": "default",
          "namespace_prefix": "dev",
          "reason": "a drill",
          "resumed_rollback_id": null,
          "rollback": {
            "at": "2027-01-02T12:00:03Z",
            "external_submitter_off": false,
            "id": "rb-f3f94204",
            "reason": "a drill"
          },
          "version": 1
        }
  rules:
    - verbs:
        - continue
        - serve
        - bypass
      apiGroups:
        - gatehouse.kueue
      resources:
        - namespaces
      resourceNames:
        - dev-team
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: gatehouse-kueue-switch-staging
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: switch
    annotations:
      gatehouse.kueue/record: |
        {
          "admission_enabled": true,
          "changed_at": "2027-01-02T12:00:01Z",
          "deployment": "staging",
          "external_submitter": false,
          "label_domain": "inspect-ai.metr.org",
          "local_queue": "default",
          "namespace_prefix": "inspect",
          "reason": "kueue_admission_enabled is true",
          "resumed_rollback_id": "rb-80cecda2",
          "rollback": null,
          "version": 1
        }
  rules:
    - verbs:
        - continue
        - serve
      apiGroups:
        - gatehouse.kueue
      resources:
        - namespaces
      resourceNames:
        - web
    - verbs:
        - continue
      apiGroups:
        - gatehouse.kueue
      resources:
        - namespaces
      resourceNames:
        - departed
        - team
        - training
    - verbs:
        - continue
      apiGroups:
        - gatehouse.kueue
      resources:
        - owners
      resourceNames:
        - team/Deployment/older
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: gatehouse-kueue-metrics
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
  subjects:
    - kind: ServiceAccount
      name: prometheus-k8s
      namespace: openshift-monitoring
    - kind: ServiceAccount
      name: gatehouse-kueue-metrics
      namespace: kueue-system
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: gatehouse-kueue-metrics
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: gatehouse-kueue-switch-dev
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: switch
  subjects:
    - kind: ServiceAccount
      name: switch
      namespace: gatehouse-kueue
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: gatehouse-kueue-switch-dev
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: gatehouse-kueue-switch-staging
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: switch
  subjects:
    - kind: ServiceAccount
      name: switch
      namespace: gatehouse-kueue
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: gatehouse-kueue-switch-staging
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-default
  spec: {}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  description: Work of high priority.
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-high
  value: 100
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  description: Work of low priority.
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-low
  value: -100
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: WorkloadPriorityClass
  description: Work of medium priority.
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-medium
  value: 0
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: AdmissionCheck
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-restart
  spec:
    controllerName: gatehouse.kueue/restart
  status:
    conditions:
      - lastTransitionTime: '2027-01-02T11:59:39Z'
        message: gatehouse.kueue.gated_job approves each start
        reason: Active
        status: 'True'
        type: Active
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Cohort
  metadata:
    annotations:
      gatehouse.kueue/applied-manifest: |
        {
          "manifest": {
            "metadata": {
              "name": "research"
            },
            "spec": {
              "resourceGroups": [
                {
                  "coveredResources": [
                    "cpu",
                    "memory"
                  ],
                  "flavors": [
                    {
                      "name": "hawk-default",
                      "resources": [
                        {
                          "name": "cpu",
                          "nominalQuota": "2"
                        },
                        {
                          "name": "memory",
                          "nominalQuota": "4Gi"
                        }
                      ]
                    }
                  ]
                }
              ]
            }
          },
          "version": 1
        }
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/manifest: '1'
    name: research
  spec:
    resourceGroups:
      - coveredResources:
          - cpu
          - memory
        flavors:
          - name: hawk-default
            resources:
              - name: cpu
                nominalQuota: '2'
              - name: memory
                nominalQuota: 4Gi
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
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
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-runners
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
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-sandboxes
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
    annotations:
      gatehouse.kueue/applied-budget: |
        {
          "flavor": "hawk-default",
          "quotas": {
            "cpu": "2",
            "memory": "4Gi"
          },
          "spec": {
            "cohortName": "research",
            "resourceGroups": [
              {
                "coveredResources": [
                  "cpu",
                  "memory"
                ],
                "flavors": [
                  {
                    "name": "hawk-default",
                    "resources": [
                      {
                        "borrowingLimit": "1",
                        "name": "cpu",
                        "nominalQuota": "2"
                      },
                      {
                        "name": "memory",
                        "nominalQuota": "4Gi"
                      }
                    ]
                  }
                ]
              }
            ]
          },
          "version": 3
        }
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: hawk-training
  spec:
    admissionChecksStrategy:
      admissionChecks:
        - name: hawk-restart
    cohortName: research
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
          - name: hawk-default
            resources:
              - borrowingLimit: '1'
                name: cpu
                nominalQuota: '2'
              - name: memory
                nominalQuota: 4Gi
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: default
    namespace: departed
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: default
    namespace: dev-team
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: default
    namespace: ops-team
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: default
    namespace: team
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: default
    namespace: training
  spec:
    clusterQueue: hawk-training
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/project-queue: '1'
    name: ma-vision
    namespace: training
  spec:
    clusterQueue: hawk-training
    stopPolicy: None
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: default
    namespace: web
  spec:
    clusterQueue: hawk-runners
    stopPolicy: None
- apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: gatehouse-kueue-metrics
    namespace: kueue-system
  spec:
    endpoints:
      - authorization:
          credentials:
            key: token
            name: gatehouse-kueue-metrics
          type: Bearer
        port: https
        scheme: https
        tlsConfig:
          insecureSkipVerify: true
    selector:
      matchLabels:
        app.kubernetes.io/managed-by: gatehouse.kueue
        app.kubernetes.io/name: gatehouse-kueue-metrics
- apiVersion: monitoring.coreos.com/v1
  kind: PrometheusRule
  metadata:
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
    name: gatehouse-kueue-metrics
    namespace: kueue-system
  spec:
    groups:
      - name: gatehouse-kueue
        rules:
          - alert: KueueControllerDown
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: Kueue reports on no queue. It is down, or it is not scraped.
            expr: absent(kueue_cluster_queue_status{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower",status="active"})
            for: 5m
            labels:
              severity: critical
          - alert: KueueQueueInactive
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: '{{ $labels.cluster_queue }} is held or broken, and admits nothing.'
            expr: max by (cluster_queue) (kueue_cluster_queue_status{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower",status="active"})
              == 0
            for: 10m
            labels:
              severity: warning
          - alert: KueueQueueStalled
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: Work waits in {{ $labels.cluster_queue }}, although nothing holds its quota.
            expr: max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica) (kueue_pending_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
              > 0 and max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica) (kueue_reserving_active_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
              == 0
            for: 15m
            labels:
              severity: warning
          - alert: KueueQuotaExhausted
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: Work waits in {{ $labels.cluster_queue }}, whose {{ $labels.resource }} has been used up for an hour.
            expr: sum by (cluster_queue, resource) (max by (cluster_queue, flavor, resource) (kueue_cluster_queue_resource_reservation{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
              / sum by (cluster_queue, resource) (max by (cluster_queue, flavor, resource) (kueue_cluster_queue_nominal_quota{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
              >= 0.95 and on (cluster_queue) max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica,
              replica) (kueue_pending_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
              > 0
            for: 1h
            labels:
              severity: info
          - alert: KueueLongWaits
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: One in ten admissions to {{ $labels.cluster_queue }} waited over 3600 seconds.
            expr: histogram_quantile(0.9, sum_over_time((sum by (cluster_queue, le) ((max by (instance, cluster_queue, le,
              priority_class) (kueue_admission_wait_time_seconds_bucket{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})
              - max by (instance, cluster_queue, le, priority_class) (kueue_admission_wait_time_seconds_bucket{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}
              offset 60000ms or (last_over_time(kueue_admission_wait_time_seconds_bucket{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}[600s]
              offset 60000ms) unless on (instance) kueue_cluster_queue_status{status="active"} offset 60000ms)) >= 0 unless
              on (instance) max by (instance) (process_start_time_seconds{}) != max by (instance) (last_over_time(process_start_time_seconds{}[600s]
              offset 60000ms))) or (max by (instance, cluster_queue, le, priority_class) (kueue_admission_wait_time_seconds_bucket{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})
              and on (instance) (last_over_time(kueue_cluster_queue_status{status="active"}[600s] offset 60000ms) or process_start_time_seconds{}
              > time() - 600 or (kueue_cluster_queue_status{status="active"} and on () last_over_time(kueue_cluster_queue_status{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower",status="active"}[600s]
              offset 60000ms) unless on (instance) process_start_time_seconds{})))))[30m:60000ms] offset 1ms)) > 3600
            for: 15m
            labels:
              severity: warning
          - alert: KueueWorkStarving
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: Work has waited in {{ $labels.cluster_queue }} for over 3600 seconds, and is not getting its turn.
            expr: (min_over_time((max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica)
              (kueue_pending_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})))[3600s:1m])
              > 0 and min_over_time((max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica)
              (kueue_pending_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})))[5m:1m]
              offset 3600s) > 0 unless sum_over_time((sum by (cluster_queue) ((max by (instance, cluster_queue, priority_class)
              (kueue_quota_reserved_wait_time_seconds_sum{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})
              - max by (instance, cluster_queue, priority_class) (kueue_quota_reserved_wait_time_seconds_sum{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}
              offset 60000ms or (last_over_time(kueue_quota_reserved_wait_time_seconds_sum{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}[600s]
              offset 60000ms) unless on (instance) kueue_cluster_queue_status{status="active"} offset 60000ms)) >= 0 unless
              on (instance) max by (instance) (process_start_time_seconds{}) != max by (instance) (last_over_time(process_start_time_seconds{}[600s]
              offset 60000ms))) or (max by (instance, cluster_queue, priority_class) (kueue_quota_reserved_wait_time_seconds_sum{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})
              and on (instance) (last_over_time(kueue_cluster_queue_status{status="active"}[600s] offset 60000ms) or process_start_time_seconds{}
              > time() - 600 or (kueue_cluster_queue_status{status="active"} and on () last_over_time(kueue_cluster_queue_status{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower",status="active"}[600s]
              offset 60000ms) unless on (instance) process_start_time_seconds{})))))[3600s:60000ms] offset 1ms) / 3600 >=
              sum_over_time((max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica) (kueue_pending_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})))[3600s:60000ms]
              offset 1ms) * 60000 / 3600000 / 2) and max by (cluster_queue) (kueue_cluster_queue_status{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower",status="active"})
              == 1
            for: 5m
            labels:
              severity: warning
          - alert: KueueEvictions
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: 'Work was evicted from {{ $labels.cluster_queue }}: {{ $labels.reason }}, {{ $value }} in 15 minutes.'
            expr: sum_over_time((sum by (cluster_queue, reason) ((max by (instance, cluster_queue, reason, priority_class,
              underlying_cause) (kueue_evicted_workloads_total{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})
              - max by (instance, cluster_queue, reason, priority_class, underlying_cause) (kueue_evicted_workloads_total{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}
              offset 60000ms or (last_over_time(kueue_evicted_workloads_total{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}[600s]
              offset 60000ms) unless on (instance) kueue_cluster_queue_status{status="active"} offset 60000ms)) >= 0 unless
              on (instance) max by (instance) (process_start_time_seconds{}) != max by (instance) (last_over_time(process_start_time_seconds{}[600s]
              offset 60000ms))) or (max by (instance, cluster_queue, reason, priority_class, underlying_cause) (kueue_evicted_workloads_total{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"})
              and on (instance) (last_over_time(kueue_cluster_queue_status{status="active"}[600s] offset 60000ms) or process_start_time_seconds{}
              > time() - 600 or (kueue_cluster_queue_status{status="active"} and on () last_over_time(kueue_cluster_queue_status{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower",status="active"}[600s]
              offset 60000ms) unless on (instance) process_start_time_seconds{})))))[15m:60000ms] offset 1ms) > 0
            for: 1m
            labels:
              severity: warning
          - alert: KueueReservedNotAdmitted
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: Quota of {{ $labels.cluster_queue }} is held by work that waits for an admission check.
            expr: max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica) (kueue_reserving_active_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
              > max by (cluster_queue) (sum by (cluster_queue, instance, job, prometheus_replica, replica) (kueue_admitted_active_workloads{cluster_queue=~"hawk-runners|hawk-sandboxes|hawk-training",replica_role!="follower"}))
            for: 30m
            labels:
              severity: warning
          - alert: KueueAdmittedNotRunning
            annotations:
              description: Run gatehouse.kueue.doctor, then gatehouse.kueue.status.
              summary: Quota is held by admitted work in the namespace {{ $labels.work_namespace }} whose Pods do not start.
            expr: sum by (work_namespace) (max by (work_namespace, name) (label_replace(label_replace(kueue_local_queue_admitted_active_workloads{replica_role!="follower"},
              "work_namespace", "$1", "namespace", "(.+)"), "work_namespace", "$1", "exported_namespace", "(.+)"))) > sum
              by (work_namespace) (max by (work_namespace, pod) (label_replace(label_replace(kube_pod_status_phase{phase="Running"},
              "work_namespace", "$1", "namespace", "(.+)"), "work_namespace", "$1", "exported_namespace", "(.+)"))) and sum
              by (work_namespace) (max by (work_namespace, pod) (label_replace(label_replace(kube_pod_status_phase{phase="Pending"},
              "work_namespace", "$1", "namespace", "(.+)"), "work_namespace", "$1", "exported_namespace", "(.+)"))) > 0
            for: 30m
            labels:
              severity: warning
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: gatehouse-kueue-local-queues
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: guardrail
  spec:
    matchConstraints:
      namespaceSelector:
        matchLabels:
          hawk-admission-managed: 'true'
        matchExpressions:
          - key: gatehouse.kueue/canary
            operator: DoesNotExist
      objectSelector: {}
      resourceRules:
        - operations:
            - CREATE
          apiGroups:
            - kueue.x-k8s.io
          apiVersions:
            - '*'
          resources:
            - localqueues
          scope: '*'
      matchPolicy: Equivalent
    validations:
      - expression: '{"hawk-runners": "runner", "hawk-sandboxes": "sandbox", "hawk-training": "training"}[?object.spec.clusterQueue].orValue(namespaceObject.metadata.labels[?"hawk-admission-role"].orValue(""))
          == namespaceObject.metadata.labels[?"hawk-admission-role"].orValue("") || object.metadata.?labels[?"app.kubernetes.io/managed-by"].orValue("")
          == "gatehouse.kueue" && authorizer.group("").resource("namespaces").namespace(request.namespace).name(request.namespace).check("patch").allowed()'
        reason: Forbidden
        messageExpression: '"ClusterQueue " + object.spec.clusterQueue + " is not the queue of the namespace " + request.namespace
          + ". Point the LocalQueue to that one."'
    failurePolicy: Ignore
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: gatehouse-kueue-priority
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: guardrail
  spec:
    matchConstraints:
      namespaceSelector:
        matchLabels:
          hawk-admission-managed: 'true'
        matchExpressions:
          - key: gatehouse.kueue/canary
            operator: DoesNotExist
      objectSelector: {}
      resourceRules:
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - batch
          apiVersions:
            - '*'
          resources:
            - jobs
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - ''
          apiVersions:
            - '*'
          resources:
            - pods
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - apps
          apiVersions:
            - '*'
          resources:
            - statefulsets
            - deployments
            - daemonsets
            - replicasets
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - jobset.x-k8s.io
          apiVersions:
            - '*'
          resources:
            - jobsets
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - kubeflow.org
          apiVersions:
            - '*'
          resources:
            - jaxjobs
            - mpijobs
            - paddlejobs
            - pytorchjobs
            - tfjobs
            - xgboostjobs
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - leaderworkerset.x-k8s.io
          apiVersions:
            - '*'
          resources:
            - leaderworkersets
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - ray.io
          apiVersions:
            - '*'
          resources:
            - rayclusters
            - rayjobs
            - rayservices
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - sparkoperator.k8s.io
          apiVersions:
            - '*'
          resources:
            - sparkapplications
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - trainer.kubeflow.org
          apiVersions:
            - '*'
          resources:
            - trainjobs
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - workload.codeflare.dev
          apiVersions:
            - '*'
          resources:
            - appwrappers
          scope: '*'
        - operations:
            - CREATE
            - UPDATE
          apiGroups:
            - kueue.x-k8s.io
          apiVersions:
            - '*'
          resources:
            - workloads
          scope: '*'
      matchPolicy: Equivalent
    validations:
      - expression: request.kind.kind in ["Pod", "ReplicaSet"] && (request.userInfo.username == "system:kube-controller-manager"
          || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")) || object.?metadata.?labels[?"kueue.x-k8s.io/queue-name"].orValue("")
          == "" && !(request.kind.kind in ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"] && ![authorizer.serviceAccount("gatehouse-kueue",
          "switch").group("gatehouse.kueue").resource("namespaces").name(request.namespace)].exists(it, it.check("serve").allowed()
          && !it.check("never").allowed())) || oldObject != null && dyn(oldObject).?spec.?priorityClassName.or(dyn(oldObject).?spec.?template.?spec.?priorityClassName).orValue("")
          == dyn(object).?spec.?priorityClassName.or(dyn(object).?spec.?template.?spec.?priorityClassName).orValue("") ||
          !dyn(object).?spec.?priorityClassName.or(dyn(object).?spec.?template.?spec.?priorityClassName).orValue("").startsWith("system-")
        reason: Forbidden
        messageExpression: '"The PriorityClass " + dyn(object).?spec.?priorityClassName.or(dyn(object).?spec.?template.?spec.?priorityClassName).orValue("")
          + " is for the cluster''s own parts, and would put this work first in its queue. Remove it."'
      - expression: request.kind.kind != "Workload" || oldObject != null || !dyn(object).?spec.?priorityClassRef.?name.orValue("").startsWith("system-")
          || !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind in ["JobSet", "JAXJob", "MPIJob", "PaddleJob",
          "PyTorchJob", "TFJob", "XGBoostJob", "LeaderWorkerSet", "RayCluster", "RayJob", "RayService", "SparkApplication",
          "TrainJob", "AppWrapper"])
        reason: Forbidden
        messageExpression: '"The PriorityClass " + dyn(object).?spec.?priorityClassRef.?name.orValue("") + " is for the cluster''s
          own parts, and would put this work first in its queue. Remove it."'
    failurePolicy: Ignore
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: gatehouse-kueue-queues-in-use
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: guardrail
  spec:
    matchConstraints:
      namespaceSelector: {}
      objectSelector: {}
      resourceRules:
        - operations:
            - DELETE
          apiGroups:
            - kueue.x-k8s.io
          apiVersions:
            - '*'
          resources:
            - clusterqueues
          scope: '*'
      matchPolicy: Equivalent
    validations:
      - expression: '!(oldObject.metadata.name in ["hawk-runners", "hawk-sandboxes", "hawk-training"]) || oldObject.?status.?pendingWorkloads.orValue(0)
          + oldObject.?status.?reservingWorkloads.orValue(0) == 0'
        reason: Forbidden
        messageExpression: '"Work waits or runs in ClusterQueue " + oldObject.metadata.name + ". Let it finish, then take
          the queue out of the inventory and run gatehouse.kueue.rollout."'
    failurePolicy: Ignore
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: gatehouse-kueue-local-queues
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: guardrail
  spec:
    policyName: gatehouse-kueue-local-queues
    validationActions:
      - Deny
      - Audit
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: gatehouse-kueue-priority
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: guardrail
  spec:
    policyName: gatehouse-kueue-priority
    validationActions:
      - Deny
      - Audit
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: gatehouse-kueue-queues-in-use
    labels:
      app.kubernetes.io/managed-by: gatehouse.kueue
      gatehouse.kueue/record: guardrail
  spec:
    policyName: gatehouse-kueue-queues-in-use
    validationActions:
      - Deny
      - Audit
