---
# The keys of Kueue's own chart that the collection sets, with the same defaults.
controllerManager:
  replicas: 1
  featureGates: []
  strategy: {}
  hostNetwork: false
  nodeSelector: {}
  tolerations: []
  topologySpreadConstraints: []
  imagePullSecrets: []
  podDisruptionBudget:
    enabled: false
    minAvailable: 1
  manager:
    image:
      repository: lab.invalid/kueue  # Never pulled: the lab runs the binary that it built.
      tag: ""
      pullPolicy: IfNotPresent
    logLevel: 2
    podAnnotations: {}
    priorityClassName: ""
    resources:
      requests: {cpu: 500m, memory: 512Mi}
      limits: {cpu: "2", memory: 512Mi}

managerConfig:
  controllerManagerConfigYaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    leaderElection:
      leaderElect: true
    clientConnection: {qps: 300, burst: 500}
    integrations:
      frameworks: [batch/job, pod, deployment, statefulset]
