---
# Submit and resume jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-submitter
rules:
  # What a runner release holds. Granting roles that one does not hold takes bind and escalate.
  - apiGroups: ["", batch, kueue.x-k8s.io]
    resources: [jobs, localqueues, namespaces, serviceaccounts]
    verbs: [get, create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, roles]
    verbs: [get, create, patch, bind, escalate]
  # The hook, and a job's own objects
  - apiGroups: ["", cilium.io, networking.k8s.io]
    resources: [ciliumnetworkpolicies, configmaps, networkpolicies, secrets]
    verbs: [get, create, patch]
  # The guard's count, whether Kueue runs, and clearing what a finished job left
  - apiGroups: ["", apps, batch]
    resources: [deployments, jobs, namespaces, pods, statefulsets]
    verbs: [get, list, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list]
  # The deployment's switch, which shows that a record was lost
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration]
    verbs: [get]
  # The toggle, the budgets and what a Pod is charged. The records' namespace exists only while Kueue does.
  - apiGroups: ["", kueue.x-k8s.io, node.k8s.io]
    resources: [clusterqueues, configmaps, resourceflavors, runtimeclasses, workloadpriorityclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-submitter-releases
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, delete]
