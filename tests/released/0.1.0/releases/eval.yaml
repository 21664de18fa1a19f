# Helm's record of the runner `eval`, unpacked.
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.eval.v1
  namespace: staging
  labels:
    modifiedAt: '1798516197'
    name: eval
    owner: helm
    status: deployed
    version: '1'
data:
  release:
    name: eval
    info:
      first_deployed: '2026-12-29T03:49:55.806344905Z'
      last_deployed: '2026-12-29T03:49:55.806344905Z'
      description: Install complete
      status: deployed
    chart:
      metadata:
        name: inspect-eval-set
        version: 0.1.0
        apiVersion: v2
      lock: null
      templates:
        - name: templates/objects.yaml
          data: |
            {{ .Files.Get "objects.yaml" }}
          modtime: '2026-12-29T03:49:55.324862312Z'
      values: null
      schema: null
      schemamodtime: '0001-01-01T00:00:00Z'
      files:
        - name: objects.yaml
          data: |
            "apiVersion": "v1"
            "kind": "Namespace"
            "metadata":
              "name": "inspect-eval"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "hawk-admission-managed": "true"
                "hawk-admission-role": "runner"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            ---
            "apiVersion": "v1"
            "kind": "Namespace"
            "metadata":
              "name": "inspect-eval-s"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "sandbox"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "hawk-admission-managed": "true"
                "hawk-admission-role": "sandbox"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            ---
            "apiVersion": "v1"
            "kind": "ServiceAccount"
            "metadata":
              "name": "hawk-eval-set-runner-eval"
              "namespace": "inspect-eval"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            ---
            "apiVersion": "rbac.authorization.k8s.io/v1"
            "kind": "Role"
            "metadata":
              "name": "eval-priority-source"
              "namespace": "inspect-eval"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            "rules":
            - "apiGroups":
              - "batch"
              "resources":
              - "jobs"
              "resourceNames":
              - "eval"
              "verbs":
              - "get"
            ---
            "apiVersion": "rbac.authorization.k8s.io/v1"
            "kind": "RoleBinding"
            "metadata":
              "name": "eval-priority-source"
              "namespace": "inspect-eval"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            "roleRef":
              "apiGroup": "rbac.authorization.k8s.io"
              "kind": "Role"
              "name": "eval-priority-source"
            "subjects":
            - "kind": "ServiceAccount"
              "name": "hawk-eval-set-runner-eval"
              "namespace": "inspect-eval"
            ---
            "apiVersion": "rbac.authorization.k8s.io/v1"
            "kind": "Role"
            "metadata":
              "name": "eval"
              "namespace": "inspect-eval-s"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            "rules":
            - "apiGroups":
              - "apps"
              "resources":
              - "statefulsets"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - ""
              "resources":
              - "configmaps"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - ""
              "resources":
              - "secrets"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - ""
              "resources":
              - "services"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - ""
              "resources":
              - "persistentvolumeclaims"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - ""
              "resources":
              - "serviceaccounts"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - "networking.k8s.io"
              "resources":
              - "networkpolicies"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - "cilium.io"
              "resources":
              - "ciliumnetworkpolicies"
              "verbs":
              - "get"
              - "list"
              - "watch"
              - "create"
              - "update"
              - "patch"
              - "delete"
            - "apiGroups":
              - ""
              "resources":
              - "pods"
              - "pods/log"
              - "events"
              "verbs":
              - "get"
              - "list"
              - "watch"
            - "apiGroups":
              - ""
              "resources":
              - "pods/exec"
              "verbs":
              - "get"
              - "create"
            ---
            "apiVersion": "rbac.authorization.k8s.io/v1"
            "kind": "RoleBinding"
            "metadata":
              "name": "eval"
              "namespace": "inspect-eval-s"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            "roleRef":
              "apiGroup": "rbac.authorization.k8s.io"
              "kind": "Role"
              "name": "eval"
            "subjects":
            - "kind": "ServiceAccount"
              "name": "hawk-eval-set-runner-eval"
              "namespace": "inspect-eval"
            ---
            "apiVersion": "batch/v1"
            "kind": "Job"
            "metadata":
              "name": "eval"
              "namespace": "inspect-eval"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/submitter": "2bd806c97f0e00af1a1fc3328fa763a9269723c8"
                "inspect-ai.metr.org/deployment": "staging"
                "kueue.x-k8s.io/queue-name": "default"
                "kueue.x-k8s.io/priority-class": "hawk-medium"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
                "inspect-ai.metr.org/image-id": "idle"
            "spec":
              "backoffLimit": 3
              "podFailurePolicy":
                "rules":
                - "action": "FailJob"
                  "onExitCodes":
                    "containerName": "main"
                    "operator": "In"
                    "values":
                    - 78
              "ttlSecondsAfterFinished": 3600
              "template":
                "metadata":
                  "labels":
                    "app": "inspect-eval-set"
                    "app.kubernetes.io/name": "hawk"
                    "app.kubernetes.io/component": "runner"
                    "inspect-ai.metr.org/created-by": "alice"
                    "inspect-ai.metr.org/job-id": "eval"
                    "inspect-ai.metr.org/job-type": "eval-set"
                    "inspect-ai.metr.org/eval-set-id": "eval"
                  "annotations":
                    "karpenter.sh/do-not-disrupt": "true"
                    "inspect-ai.metr.org/email": "unknown"
                    "inspect-ai.metr.org/image-id": "idle"
                "spec":
                  "terminationGracePeriodSeconds": 120
                  "containers":
                  - "name": "main"
                    "image": "idle"
                    "resources":
                      "requests":
                        "cpu": 1
                        "memory": "64Mi"
                    "env":
                    - "name": "GATEHOUSE_JOB_ID"
                      "value": "eval"
                    - "name": "GATEHOUSE_DEPLOYMENT"
                      "value": "staging"
                    - "name": "GATEHOUSE_NAMESPACE_PREFIX"
                      "value": "inspect"
                    - "name": "GATEHOUSE_LABEL_DOMAIN"
                      "value": "inspect-ai.metr.org"
                    - "name": "INSPECT_K8S_DEFAULT_NAMESPACE"
                      "value": "inspect-eval-s"
                  "restartPolicy": "Never"
                  "serviceAccountName": "hawk-eval-set-runner-eval"
              "suspend": true
            ---
            "apiVersion": "kueue.x-k8s.io/v1beta2"
            "kind": "LocalQueue"
            "metadata":
              "name": "default"
              "namespace": "inspect-eval"
              "labels":
                "app.kubernetes.io/name": "hawk"
            "spec":
              "clusterQueue": "hawk-runners"
            ---
            "apiVersion": "kueue.x-k8s.io/v1beta2"
            "kind": "LocalQueue"
            "metadata":
              "name": "default"
              "namespace": "inspect-eval-s"
              "labels":
                "app.kubernetes.io/name": "hawk"
            "spec":
              "clusterQueue": "hawk-sandboxes"
          modtime: '2026-12-29T03:49:55.384675231Z'
      modtime: '2026-12-29T03:49:55.324717201Z'
    config:
      gatehouse.kueue: |
        {
          "attempt": "28fcf3ff12845a2c",
          "fingerprint": "ac05ddfdcd37169e",
          "version": 1
        }
    manifest: |+
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "Namespace"
      "metadata":
        "name": "inspect-eval"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "hawk-admission-managed": "true"
          "hawk-admission-role": "runner"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "Namespace"
      "metadata":
        "name": "inspect-eval-s"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "sandbox"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "hawk-admission-managed": "true"
          "hawk-admission-role": "sandbox"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "ServiceAccount"
      "metadata":
        "name": "hawk-eval-set-runner-eval"
        "namespace": "inspect-eval"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "rbac.authorization.k8s.io/v1"
      "kind": "Role"
      "metadata":
        "name": "eval-priority-source"
        "namespace": "inspect-eval"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      "rules":
      - "apiGroups":
        - "batch"
        "resources":
        - "jobs"
        "resourceNames":
        - "eval"
        "verbs":
        - "get"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "rbac.authorization.k8s.io/v1"
      "kind": "Role"
      "metadata":
        "name": "eval"
        "namespace": "inspect-eval-s"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      "rules":
      - "apiGroups":
        - "apps"
        "resources":
        - "statefulsets"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - ""
        "resources":
        - "configmaps"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - ""
        "resources":
        - "secrets"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - ""
        "resources":
        - "services"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - ""
        "resources":
        - "persistentvolumeclaims"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - ""
        "resources":
        - "serviceaccounts"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - "networking.k8s.io"
        "resources":
        - "networkpolicies"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - "cilium.io"
        "resources":
        - "ciliumnetworkpolicies"
        "verbs":
        - "get"
        - "list"
        - "watch"
        - "create"
        - "update"
        - "patch"
        - "delete"
      - "apiGroups":
        - ""
        "resources":
        - "pods"
        - "pods/log"
        - "events"
        "verbs":
        - "get"
        - "list"
        - "watch"
      - "apiGroups":
        - ""
        "resources":
        - "pods/exec"
        "verbs":
        - "get"
        - "create"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "rbac.authorization.k8s.io/v1"
      "kind": "RoleBinding"
      "metadata":
        "name": "eval-priority-source"
        "namespace": "inspect-eval"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      "roleRef":
        "apiGroup": "rbac.authorization.k8s.io"
        "kind": "Role"
        "name": "eval-priority-source"
      "subjects":
      - "kind": "ServiceAccount"
        "name": "hawk-eval-set-runner-eval"
        "namespace": "inspect-eval"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "rbac.authorization.k8s.io/v1"
      "kind": "RoleBinding"
      "metadata":
        "name": "eval"
        "namespace": "inspect-eval-s"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      "roleRef":
        "apiGroup": "rbac.authorization.k8s.io"
        "kind": "Role"
        "name": "eval"
      "subjects":
      - "kind": "ServiceAccount"
        "name": "hawk-eval-set-runner-eval"
        "namespace": "inspect-eval"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "batch/v1"
      "kind": "Job"
      "metadata":
        "name": "eval"
        "namespace": "inspect-eval"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/submitter": "2bd806c97f0e00af1a1fc3328fa763a9269723c8"
          "inspect-ai.metr.org/deployment": "staging"
          "kueue.x-k8s.io/queue-name": "default"
          "kueue.x-k8s.io/priority-class": "hawk-medium"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
          "inspect-ai.metr.org/image-id": "idle"
      "spec":
        "backoffLimit": 3
        "podFailurePolicy":
          "rules":
          - "action": "FailJob"
            "onExitCodes":
              "containerName": "main"
              "operator": "In"
              "values":
              - 78
        "ttlSecondsAfterFinished": 3600
        "template":
          "metadata":
            "labels":
              "app": "inspect-eval-set"
              "app.kubernetes.io/name": "hawk"
              "app.kubernetes.io/component": "runner"
              "inspect-ai.metr.org/created-by": "alice"
              "inspect-ai.metr.org/job-id": "eval"
              "inspect-ai.metr.org/job-type": "eval-set"
              "inspect-ai.metr.org/eval-set-id": "eval"
            "annotations":
              "karpenter.sh/do-not-disrupt": "true"
              "inspect-ai.metr.org/email": "unknown"
              "inspect-ai.metr.org/image-id": "idle"
          "spec":
            "terminationGracePeriodSeconds": 120
            "containers":
            - "name": "main"
              "image": "idle"
              "resources":
                "requests":
                  "cpu": 1
                  "memory": "64Mi"
              "env":
              - "name": "GATEHOUSE_JOB_ID"
                "value": "eval"
              - "name": "GATEHOUSE_DEPLOYMENT"
                "value": "staging"
              - "name": "GATEHOUSE_NAMESPACE_PREFIX"
                "value": "inspect"
              - "name": "GATEHOUSE_LABEL_DOMAIN"
                "value": "inspect-ai.metr.org"
              - "name": "INSPECT_K8S_DEFAULT_NAMESPACE"
                "value": "inspect-eval-s"
            "restartPolicy": "Never"
            "serviceAccountName": "hawk-eval-set-runner-eval"
        "suspend": true
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "kueue.x-k8s.io/v1beta2"
      "kind": "LocalQueue"
      "metadata":
        "name": "default"
        "namespace": "inspect-eval"
        "labels":
          "app.kubernetes.io/name": "hawk"
      "spec":
        "clusterQueue": "hawk-runners"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "kueue.x-k8s.io/v1beta2"
      "kind": "LocalQueue"
      "metadata":
        "name": "default"
        "namespace": "inspect-eval-s"
        "labels":
          "app.kubernetes.io/name": "hawk"
      "spec":
        "clusterQueue": "hawk-sandboxes"


    version: 1
    namespace: staging
    apply_method: ssa
type: helm.sh/release.v1
