---
# Ask why one's own work waits. Bind it with a RoleBinding, in that namespace alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-researcher
rules:
  - apiGroups: [""]
    resources: [events, pods]
    verbs: [get, list]
  - apiGroups: [apps, batch]
    resources: [deployments, jobs, statefulsets]
    verbs: [get, list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list]
  - apiGroups:
      - jobset.x-k8s.io
      - kubeflow.org
      - leaderworkerset.x-k8s.io
      - ray.io
      - sparkoperator.k8s.io
      - trainer.kubeflow.org
      - workload.codeflare.dev
    resources:
      - appwrappers
      - jaxjobs
      - jobsets
      - leaderworkersets
      - mpijobs
      - paddlejobs
      - pytorchjobs
      - rayclusters
      - rayjobs
      - rayservices
      - sparkapplications
      - tfjobs
      - trainjobs
      - xgboostjobs
    verbs: [get, list]
