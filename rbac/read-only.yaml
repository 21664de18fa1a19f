---
# Watch a drain, and read the state of Kueue, the queues and the work. The owner and the non-owner have this too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-read-only
rules:
  - apiGroups: [""]
    resources: [events, limitranges, namespaces, nodes, pods]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list]
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [get, list]
  # Work of the further kinds that kueue_integrations can name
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
  # Capacity, and what a Pod is charged
  - apiGroups: [karpenter.sh, node.k8s.io, resource.k8s.io]
    resources: [nodepools, resourceclaimtemplates, runtimeclasses]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status, kueue-manager-config]
    verbs: [get]
  # A Pod's missing class, and a resume that a watch must sit out
  - apiGroups: [coordination.k8s.io, scheduling.k8s.io]
    resources: [leases, priorityclasses]
    verbs: [list]
  # The switches, which also show that a record was lost
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles]
    verbs: [get, list]
  # The guardrails
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list]
  # The controller's health
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [kueue-mutating-webhook-configuration, kueue-validating-webhook-configuration]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list]
  # Whether Prometheus can scrape with its own token
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheuses]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-kueue-read-only-records
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list]
  # The timekeeper, and whether it runs
  - apiGroups: ["", coordination.k8s.io, rbac.authorization.k8s.io]
    resources: [leases, rolebindings, roles, serviceaccounts]
    resourceNames: [gatehouse-timekeeper, timekeeper]
    verbs: [get]
