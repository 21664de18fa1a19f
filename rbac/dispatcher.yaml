---
# What gated_job and project_queue_info read outside the jobs' namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-dispatcher
rules:
  # Whether Kueue manages the namespace, and what the queue asks of a job
  - apiGroups: ["", kueue.x-k8s.io]
    resources: [admissionchecks, clusterqueues, namespaces, workloadpriorityclasses]
    verbs: [get]
  # The deployment's switch, which shows that a record was lost
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get]
  # Kueue's version, integrations and feature gates
  - apiGroups: ["", admissionregistration.k8s.io, apps]
    resources: [configmaps, deployments, mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames:
      - kueue-controller-manager
      - kueue-manager-config
      - kueue-mutating-webhook-configuration
      - kueue-validating-webhook-configuration
    verbs: [get]
---
# The deployment's toggle.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-dispatcher-records
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # Whether the timekeeper runs
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [timekeeper]
    verbs: [get]
---
# Bind this in each namespace that jobs are dispatched to.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-dispatcher-jobs
rules:
  # Plain mode's probe is the dry run of a Job, whichever kind is dispatched.
  - apiGroups: [batch, ray.io, trainer.kubeflow.org]
    resources: [jobs, rayclusters, rayjobs, trainjobs]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get]
  # The hold, and the approval
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, workloads/status]
    verbs: [get, list, patch]
