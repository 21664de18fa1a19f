# Helm's record of the runner `scan`, unpacked.
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.scan.v1
  namespace: staging
  labels:
    modifiedAt: '1798516204'
    name: scan
    owner: helm
    status: deployed
    version: '1'
data:
  release:
    name: scan
    info:
      first_deployed: '2026-12-29T03:50:03.584600966Z'
      last_deployed: '2026-12-29T03:50:03.584600966Z'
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
          modtime: '2026-12-29T03:50:03.317863338Z'
      values: null
      schema: null
      schemamodtime: '0001-01-01T00:00:00Z'
      files:
        - name: objects.yaml
          data: |
            "apiVersion": "v1"
            "kind": "Namespace"
            "metadata":
              "name": "inspect-scan"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "scan"
                "inspect-ai.metr.org/job-type": "scan"
                "inspect-ai.metr.org/scan-run-id": "scan"
                "hawk-admission-managed": "true"
                "hawk-admission-role": "runner"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            ---
            "apiVersion": "v1"
            "kind": "ServiceAccount"
            "metadata":
              "name": "hawk-scan-runner-scan"
              "namespace": "inspect-scan"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "scan"
                "inspect-ai.metr.org/job-type": "scan"
                "inspect-ai.metr.org/scan-run-id": "scan"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
            ---
            "apiVersion": "batch/v1"
            "kind": "Job"
            "metadata":
              "name": "scan"
              "namespace": "inspect-scan"
              "labels":
                "app.kubernetes.io/name": "hawk"
                "app.kubernetes.io/component": "runner"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/job-id": "scan"
                "inspect-ai.metr.org/job-type": "scan"
                "inspect-ai.metr.org/scan-run-id": "scan"
                "inspect-ai.metr.org/submitter": "2bd806c97f0e00af1a1fc3328fa763a9269723c8"
                "inspect-ai.metr.org/deployment": "staging"
                "kueue.x-k8s.io/queue-name": "default"
                "kueue.x-k8s.io/priority-class": "hawk-low"
              "annotations":
                "inspect-ai.metr.org/email": "unknown"
                "inspect-ai.metr.org/image-id": "idle"
            "spec":
              "backoffLimit": 0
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
                    "inspect-ai.metr.org/job-id": "scan"
                    "inspect-ai.metr.org/job-type": "scan"
                    "inspect-ai.metr.org/scan-run-id": "scan"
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
                      "value": "scan"
                    - "name": "GATEHOUSE_DEPLOYMENT"
                      "value": "staging"
                    - "name": "GATEHOUSE_NAMESPACE_PREFIX"
                      "value": "inspect"
                    - "name": "GATEHOUSE_LABEL_DOMAIN"
                      "value": "inspect-ai.metr.org"
                  "restartPolicy": "Never"
                  "serviceAccountName": "hawk-scan-runner-scan"
              "suspend": true
            ---
            "apiVersion": "kueue.x-k8s.io/v1beta2"
            "kind": "LocalQueue"
            "metadata":
              "name": "default"
              "namespace": "inspect-scan"
              "labels":
                "app.kubernetes.io/name": "hawk"
            "spec":
              "clusterQueue": "hawk-runners"
          modtime: '2026-12-29T03:50:03.330323191Z'
      modtime: '2026-12-29T03:50:03.317781314Z'
    config:
      gatehouse.kueue: |
        {
          "attempt": "5e15f574be8959a6",
          "fingerprint": "92fe15462ac5c495",
          "version": 1
        }
    manifest: |+
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "Namespace"
      "metadata":
        "name": "inspect-scan"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "scan"
          "inspect-ai.metr.org/job-type": "scan"
          "inspect-ai.metr.org/scan-run-id": "scan"
          "hawk-admission-managed": "true"
          "hawk-admission-role": "runner"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "ServiceAccount"
      "metadata":
        "name": "hawk-scan-runner-scan"
        "namespace": "inspect-scan"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "scan"
          "inspect-ai.metr.org/job-type": "scan"
          "inspect-ai.metr.org/scan-run-id": "scan"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "batch/v1"
      "kind": "Job"
      "metadata":
        "name": "scan"
        "namespace": "inspect-scan"
        "labels":
          "app.kubernetes.io/name": "hawk"
          "app.kubernetes.io/component": "runner"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/job-id": "scan"
          "inspect-ai.metr.org/job-type": "scan"
          "inspect-ai.metr.org/scan-run-id": "scan"
          "inspect-ai.metr.org/submitter": "2bd806c97f0e00af1a1fc3328fa763a9269723c8"
          "inspect-ai.metr.org/deployment": "staging"
          "kueue.x-k8s.io/queue-name": "default"
          "kueue.x-k8s.io/priority-class": "hawk-low"
        "annotations":
          "inspect-ai.metr.org/email": "unknown"
          "inspect-ai.metr.org/image-id": "idle"
      "spec":
        "backoffLimit": 0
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
              "inspect-ai.metr.org/job-id": "scan"
              "inspect-ai.metr.org/job-type": "scan"
              "inspect-ai.metr.org/scan-run-id": "scan"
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
                "value": "scan"
              - "name": "GATEHOUSE_DEPLOYMENT"
                "value": "staging"
              - "name": "GATEHOUSE_NAMESPACE_PREFIX"
                "value": "inspect"
              - "name": "GATEHOUSE_LABEL_DOMAIN"
                "value": "inspect-ai.metr.org"
            "restartPolicy": "Never"
            "serviceAccountName": "hawk-scan-runner-scan"
        "suspend": true
      ---
      # Source: inspect-eval-set/templates/objects.yaml
      "apiVersion": "kueue.x-k8s.io/v1beta2"
      "kind": "LocalQueue"
      "metadata":
        "name": "default"
        "namespace": "inspect-scan"
        "labels":
          "app.kubernetes.io/name": "hawk"
      "spec":
        "clusterQueue": "hawk-runners"


    version: 1
    namespace: staging
    apply_method: ssa
type: helm.sh/release.v1
