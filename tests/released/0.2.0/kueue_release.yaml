# The values of Kueue's Helm release, and the feature gates for each minor of Kueue.
values:
  controllerManager:
    featureGates:
      - enabled: true
        name: AdmissionGatedBy
    manager:
      resources:
        limits:
          cpu: '2'
          memory: 2Gi
        requests:
          cpu: 500m
          memory: 1536Mi
    podDisruptionBudget:
      enabled: false
      minAvailable: 1
    replicas: 1
  gatehouseKueue:
    version: 1
  managerConfig:
    controllerManagerConfigYaml: |
      apiVersion: config.kueue.x-k8s.io/v1beta2
      clientConnection:
        burst: 500
        qps: 300
      controller:
        cacheSyncTimeout: 600000000000
        groupKindConcurrency:
          ClusterQueue.kueue.x-k8s.io: 5
          Job.batch: 5
          LocalQueue.kueue.x-k8s.io: 5
          Pod: 5
          ResourceFlavor.kueue.x-k8s.io: 1
          Workload.kueue.x-k8s.io: 10
      health:
        healthProbeBindAddress: :8081
      integrations:
        frameworks:
        - batch/job
        - pod
        - statefulset
      kind: Configuration
      leaderElection:
        leaderElect: true
        resourceName: c1f6bfd2.kueue.x-k8s.io
      manageJobsWithoutQueueName: false
      managedJobsNamespaceSelector:
        matchLabels:
          hawk-admission-managed: 'true'
      metrics:
        bindAddress: :8443
        enableClusterQueueResources: true
      webhook:
        port: 9443
feature_gates:
  '0.17':
    - name: AdmissionGatedBy
      enabled: true
  '0.18':
    - name: AdmissionGatedBy
      enabled: true
  '0.19':
    - name: DisableWaitForPodsReady
      enabled: true
