---
# Install, change and remove Kueue, and all that a non-owner does. It adds to read-only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-owner
rules:
  # Kueue's chart, and the canary's releases. Granting roles that one does not hold takes bind and escalate.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, create, patch, delete, bind, escalate]
  - apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, policy]
    resources:
      - apiservices
      - customresourcedefinitions
      - mutatingwebhookconfigurations
      - poddisruptionbudgets
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - validatingwebhookconfigurations
    verbs: [get, create, patch, delete]
  # The guardrail that looks at each PriorityClass
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  # An upgrade to Kueue 0.20 records that nothing is stored as v1beta1 any more
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    verbs: [patch]
  # The chart, the canary, and the dry run of a Job that proves a toggle
  - apiGroups: ["", apps, batch]
    resources: [cronjobs, deployments, jobs, namespaces, serviceaccounts, services, statefulsets]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  # Why the controller crashes
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # sizing reads the controller's memory
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [get]
  # Helm's records and the collection's, in namespaces that do not exist before the first rollout
  - apiGroups: ["", coordination.k8s.io]
    resources: [configmaps, leases, secrets]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, resourceflavors, workloadpriorityclasses]
    verbs: [create, patch, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [patch, delete]
  # The timekeeper's approvals, and the Events on waiting and stopped jobs
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch, delete]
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
  # The restart check's Active condition
  - apiGroups: [kueue.x-k8s.io]
    resources: [admissionchecks/status]
    verbs: [create, patch]
  # Telemetry, and asking whether its scrapers may read the metrics
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheusrules, servicemonitors]
    verbs: [get, create, patch, delete]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # The rest of what the inventory can declare
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - cohorts
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
      - topologies
    verbs: [get, list, create, patch, delete]
