---
# Remove the releases of runners that have ended.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-janitor
rules:
  - apiGroups: ["", batch]
    resources: [jobs, namespaces]
    verbs: [get, list, delete]
  - apiGroups: ["", apps]
    resources: [deployments, pods, statefulsets]
    verbs: [list, delete]
  # Seeing that the quota came back and is used
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, localqueues, workloads]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster]
    verbs: [get]
  # Noting when a job ended, and waking a stalled queue
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [patch]
  # Telling a cluster without Kueue from a broken one, and saying why a namespace stays
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [localqueues.kueue.x-k8s.io, workloads.kueue.x-k8s.io]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-janitor-releases
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, delete]
