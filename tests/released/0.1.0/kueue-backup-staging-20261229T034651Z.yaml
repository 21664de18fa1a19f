# Kueue objects saved by gatehouse.kueue. Apply with kubectl, once Kueue is installed.
# {
#   "cluster_id": "cd345693-8835-4e7b-9975-90e319d5cec6",
#   "installed_at": "2026-12-29T03:46:51Z",
#   "version": 1
# }
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "LocalQueue"
"metadata":
  "name": "main"
  "namespace": "dev-team"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec":
  "clusterQueue": "hawk-runners"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "LocalQueue"
"metadata":
  "name": "default"
  "namespace": "team"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec":
  "clusterQueue": "hawk-runners"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "LocalQueue"
"metadata":
  "name": "default"
  "namespace": "training"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec":
  "clusterQueue": "hawk-training"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "LocalQueue"
"metadata":
  "name": "ma-vision"
  "namespace": "training"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
    "gatehouse.kueue/project-queue": "1"
"spec":
  "clusterQueue": "hawk-training"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "ClusterQueue"
"metadata":
  "name": "hawk-runners"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
  "annotations":
    "gatehouse.kueue/applied-budget": "{\n  \"flavor\": \"hawk-default\",\n  \"quotas\": {\n    \"cpu\": \"4\",\n    \"memory\": \"8Gi\"\n  },\n  \"version\": 1\n}\n"
"spec":
  "flavorFungibility":
    "whenCanBorrow": "MayStopSearch"
    "whenCanPreempt": "TryNextFlavor"
  "namespaceSelector":
    "matchLabels":
      "hawk-admission-managed": "true"
      "hawk-admission-role": "runner"
  "preemption":
    "borrowWithinCohort":
      "policy": "Never"
    "reclaimWithinCohort": "Never"
    "withinClusterQueue": "Never"
  "queueingStrategy": "BestEffortFIFO"
  "resourceGroups":
  - "coveredResources":
    - "cpu"
    - "memory"
    "flavors":
    - "name": "hawk-default"
      "resources":
      - "name": "cpu"
        "nominalQuota": "4"
      - "name": "memory"
        "nominalQuota": "8Gi"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "ClusterQueue"
"metadata":
  "name": "hawk-sandboxes"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
  "annotations":
    "gatehouse.kueue/applied-budget": "{\n  \"flavor\": \"hawk-default\",\n  \"quotas\": {\n    \"cpu\": \"4\",\n    \"memory\": \"8Gi\"\n  },\n  \"version\": 1\n}\n"
"spec":
  "flavorFungibility":
    "whenCanBorrow": "MayStopSearch"
    "whenCanPreempt": "TryNextFlavor"
  "namespaceSelector":
    "matchLabels":
      "hawk-admission-managed": "true"
      "hawk-admission-role": "sandbox"
  "preemption":
    "borrowWithinCohort":
      "policy": "Never"
    "reclaimWithinCohort": "Never"
    "withinClusterQueue": "Never"
  "queueingStrategy": "BestEffortFIFO"
  "resourceGroups":
  - "coveredResources":
    - "cpu"
    - "memory"
    "flavors":
    - "name": "hawk-default"
      "resources":
      - "name": "cpu"
        "nominalQuota": "4"
      - "name": "memory"
        "nominalQuota": "8Gi"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "ClusterQueue"
"metadata":
  "name": "hawk-training"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
  "annotations":
    "gatehouse.kueue/applied-budget": "{\n  \"flavor\": \"hawk-default\",\n  \"flavors\": {\n    \"hawk-linux\": {\n      \"cpu\": \"2\",\n      \"memory\": \"4Gi\"\n    },\n    \"hawk-spot\": {\n      \"cpu\": \"6\",\n      \"memory\": \"12Gi\"\n    }\n  },\n  \"quotas\": {\n    \"cpu\": \"8\",\n    \"memory\": \"16Gi\"\n  },\n  \"version\": 2\n}\n"
"spec":
  "admissionChecksStrategy":
    "admissionChecks":
    - "name": "hawk-restart"
  "flavorFungibility":
    "whenCanBorrow": "MayStopSearch"
    "whenCanPreempt": "TryNextFlavor"
  "namespaceSelector":
    "matchLabels":
      "hawk-admission-managed": "true"
      "hawk-admission-role": "training"
  "preemption":
    "borrowWithinCohort":
      "policy": "Never"
    "reclaimWithinCohort": "Never"
    "withinClusterQueue": "Never"
  "queueingStrategy": "BestEffortFIFO"
  "resourceGroups":
  - "coveredResources":
    - "cpu"
    - "memory"
    "flavors":
    - "name": "hawk-linux"
      "resources":
      - "name": "cpu"
        "nominalQuota": "2"
      - "name": "memory"
        "nominalQuota": "4Gi"
    - "name": "hawk-spot"
      "resources":
      - "name": "cpu"
        "nominalQuota": "6"
      - "name": "memory"
        "nominalQuota": "12Gi"
  "stopPolicy": "None"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "AdmissionCheck"
"metadata":
  "name": "hawk-restart"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec":
  "controllerName": "gatehouse.kueue/restart"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "ResourceFlavor"
"metadata":
  "name": "hawk-default"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec": {}
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "ResourceFlavor"
"metadata":
  "name": "hawk-linux"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec":
  "nodeLabels":
    "kubernetes.io/os": "linux"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"kind": "ResourceFlavor"
"metadata":
  "name": "hawk-spot"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"spec":
  "nodeTaints":
  - "effect": "NoSchedule"
    "key": "spot"
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"description": "Work of high priority."
"kind": "WorkloadPriorityClass"
"metadata":
  "name": "hawk-high"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"value": 100
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"description": "Work of low priority."
"kind": "WorkloadPriorityClass"
"metadata":
  "name": "hawk-low"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"value": -100
---
"apiVersion": "kueue.x-k8s.io/v1beta2"
"description": "Work of medium priority."
"kind": "WorkloadPriorityClass"
"metadata":
  "name": "hawk-medium"
  "labels":
    "app.kubernetes.io/managed-by": "gatehouse.kueue"
"value": 0
