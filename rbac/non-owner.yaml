---
# Roll out, roll back, drain and delete jobs for a deployment that shares the owner's Kueue. It adds to read-only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-non-owner
rules:
  # Enrolling standing namespaces, and waking a stalled queue
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [create, delete]
  # The policy that refuses new work while a namespace's LocalQueues change. It can be created, and not changed.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [create]
  # The deployment's switch, and asking whether it is in force. Nobody can grant what they do not hold.
  # The proof's dry run is left out: the right to create Jobs everywhere is the right to act as any service account.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [create]
  - apiGroups: [gatehouse.kueue]
    resources: [namespaces, owners]
    verbs: [bypass, continue, serve]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # The match conditions that consult the switches
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration, kueue-validating-webhook-configuration]
    verbs: [patch]
  # delete_job
  - apiGroups: ["", apps, batch]
    resources: [deployments, jobs, namespaces, pods, statefulsets]
    verbs: [delete]
  # jobs deletes work of any kind
  - apiGroups:
      - apps
      - jobset.x-k8s.io
      - kubeflow.org
      - kueue.x-k8s.io
      - leaderworkerset.x-k8s.io
      - ray.io
      - sparkoperator.k8s.io
      - trainer.kubeflow.org
      - workload.codeflare.dev
    resources:
      - appwrappers
      - daemonsets
      - jaxjobs
      - jobsets
      - leaderworkersets
      - mpijobs
      - paddlejobs
      - pytorchjobs
      - rayclusters
      - rayjobs
      - rayservices
      - replicasets
      - sparkapplications
      - tfjobs
      - trainjobs
      - workloads
      - xgboostjobs
    verbs: [delete]
  # jobs and workload_priority
  - apiGroups: [batch, kueue.x-k8s.io]
    resources: [jobs, workloads]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-non-owner-records
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch]
  # Taking turns with other runs
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-non-owner-releases
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, delete]
