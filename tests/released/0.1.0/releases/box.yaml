# Helm's record of the sandbox `box`, unpacked.
apiVersion: v1
kind: Secret
metadata:
  name: sh.helm.release.v1.box.v1
  namespace: inspect-eval-s
  labels:
    inspectSandbox: 'true'
    modifiedAt: '1798516201'
    name: box
    owner: helm
    status: deployed
    version: '1'
data:
  release:
    name: box
    info:
      first_deployed: '2026-12-29T03:50:00.366650833Z'
      last_deployed: '2026-12-29T03:50:00.366650833Z'
      description: Install complete
      status: deployed
    chart:
      metadata:
        name: agent-env
        version: 0.14.0
        apiVersion: v2
      lock: null
      templates:
        - name: templates/objects.yaml
          data: |
            {{ .Files.Get "objects.yaml" }}
          modtime: '2026-12-29T03:49:59.986729389Z'
      values: null
      schema: null
      schemamodtime: '0001-01-01T00:00:00Z'
      files:
        - name: objects.yaml
          data: |
            "apiVersion": "v1"
            "kind": "ConfigMap"
            "metadata":
              "name": "agent-env-box-coredns-configmap"
              "namespace": "inspect-eval-s"
              "labels":
                "app.kubernetes.io/component": "sandbox"
                "app.kubernetes.io/part-of": "inspect-ai"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
            "data":
              "Corefile": ".:53 {\n    log\n    errors\n    # Serves the startup probe. Unlike port 53, kubelet must reach it on the pod IP.\n    ready :18181\n\n    # Add rewrite rules for each service which exposes ports.\n\n    # Forward all queries to the Kubernetes cluster DNS server.\n    forward . /etc/resolv.conf {\n        # Bound memory use when an untrusted workload floods the local resolver.\n        max_concurrent 1000\n    }\n\n    # Only process DNS requests from localhost as we're deployed as a sidecar.\n    # This prevents our port 53 from appearing open to other Pods.\n    bind 127.0.0.1\n}\n"
            ---
            "apiVersion": "v1"
            "kind": "ConfigMap"
            "metadata":
              "name": "agent-env-box-resolv-conf"
              "namespace": "inspect-eval-s"
              "labels":
                "app.kubernetes.io/component": "sandbox"
                "app.kubernetes.io/part-of": "inspect-ai"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
            "data":
              "resolv.conf": "nameserver 127.0.0.1\n"
            ---
            "apiVersion": "apps/v1"
            "kind": "StatefulSet"
            "metadata":
              "name": "agent-env-box-default"
              "labels":
                "helm.sh/chart": "agent-env-0.14.0"
                "app.kubernetes.io/name": "agent-env"
                "app.kubernetes.io/instance": "box"
                "app.kubernetes.io/managed-by": "Helm"
                "inspect/service": "default"
                "app.kubernetes.io/component": "sandbox"
                "app.kubernetes.io/part-of": "inspect-ai"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
                "kueue.x-k8s.io/queue-name": "default"
                "kueue.x-k8s.io/priority-class": "hawk-medium"
              "annotations": {}
              "namespace": "inspect-eval-s"
            "spec":
              "serviceName": ""
              "replicas": 1
              "selector":
                "matchLabels":
                  "app.kubernetes.io/name": "agent-env"
                  "app.kubernetes.io/instance": "box"
                  "inspect/service": "default"
              "template":
                "metadata":
                  "labels":
                    "app.kubernetes.io/name": "agent-env"
                    "app.kubernetes.io/instance": "box"
                    "aisi.gov.uk/k8s-sandbox-version": "0.14.0"
                    "inspect/service": "default"
                    "app.kubernetes.io/component": "sandbox"
                    "app.kubernetes.io/part-of": "inspect-ai"
                    "inspect-ai.metr.org/created-by": "alice"
                    "inspect-ai.metr.org/eval-set-id": "eval"
                    "inspect-ai.metr.org/job-id": "eval"
                    "inspect-ai.metr.org/job-type": "eval-set"
                    "kueue.x-k8s.io/queue-name": "default"
                    "kueue.x-k8s.io/priority-class": "hawk-medium"
                  "annotations": {}
                "spec":
                  "runtimeClassName": "gvisor"
                  "automountServiceAccountToken": false
                  "enableServiceLinks": false
                  "terminationGracePeriodSeconds": 0
                  "containers":
                  - "name": "default"
                    "image": "idle"
                    "command":
                    - "tail"
                    - "-f"
                    - "/dev/null"
                    "env":
                    - "name": "AGENT_ENV"
                      "value": "agent-env-box"
                    "resources":
                      "requests":
                        "cpu": "100m"
                        "memory": "64Mi"
                      "limits":
                        "cpu": "2"
                        "memory": "1280Mi"
                    "volumeMounts":
                    - "name": "resolv-conf"
                      "mountPath": "/etc/resolv.conf"
                      "subPath": "resolv.conf"
                  - "name": "coredns"
                    "image": "coredns/coredns:1.14.6@sha256:900f9c109f7a33545d3c811516e8376df9019147b750f5ce3e254468769176ea"
                    "command":
                    - "/coredns"
                    - "-conf"
                    - "/etc/coredns/Corefile"
                    "securityContext":
                      "allowPrivilegeEscalation": false
                      "capabilities":
                        "add":
                        - "NET_BIND_SERVICE"
                        "drop":
                        - "ALL"
                      "readOnlyRootFilesystem": true
                      "runAsGroup": 65532
                      "runAsNonRoot": true
                      "runAsUser": 65532
                      "seccompProfile":
                        "type": "RuntimeDefault"
                    "resources":
                      "requests":
                        "memory": "128Mi"
                        "cpu": "100m"
                      "limits":
                        "memory": "128Mi"
                        "cpu": "100m"
                    "ports":
                    - "containerPort": 53
                      "protocol": "UDP"
                      "name": "dns"
                    - "containerPort": 53
                      "protocol": "TCP"
                      "name": "dns-tcp"
                    - "containerPort": 18181
                      "protocol": "TCP"
                      "name": "dns-ready"
                    "startupProbe":
                      "httpGet":
                        "path": "/ready"
                        "port": "dns-ready"
                      "periodSeconds": 1
                      "failureThreshold": 30
                    "volumeMounts":
                    - "name": "coredns-config"
                      "mountPath": "/etc/coredns"
                      "readOnly": true
                  "volumes":
                  - "name": "coredns-config"
                    "configMap":
                      "name": "agent-env-box-coredns-configmap"
                  - "name": "resolv-conf"
                    "configMap":
                      "name": "agent-env-box-resolv-conf"
            ---
            "apiVersion": "cilium.io/v2"
            "kind": "CiliumNetworkPolicy"
            "metadata":
              "name": "agent-env-box-sandbox-egress"
              "annotations": {}
              "labels":
                "app.kubernetes.io/component": "sandbox"
                "app.kubernetes.io/part-of": "inspect-ai"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
              "namespace": "inspect-eval-s"
            "spec":
              "description": "Allow egress to:\n- cluster-wide DNS (kube-dns) for certain domains,\n- all Pods in the same agent sandbox,\n- any configured allowDomains, allowEntities, or allowCIDR.\nTo prevent DNS exfiltration, only allow DNS lookups for:\n- services in this namespace,\n- allowDomains, or\n- allowEntities.\n"
              "endpointSelector":
                "matchLabels":
                  "io.kubernetes.pod.namespace": "inspect-eval-s"
                  "app.kubernetes.io/name": "agent-env"
                  "app.kubernetes.io/instance": "box"
              "egress":
              - "toEndpoints":
                - "matchLabels":
                    "io.kubernetes.pod.namespace": "kube-system"
                    "k8s-app": "kube-dns"
                - "matchLabels":
                    "io.kubernetes.pod.namespace": "kube-system"
                    "k8s-app": "node-local-dns"
                "toPorts":
                - "ports":
                  - "port": "53"
                    "protocol": "ANY"
                  "rules":
                    "dns":
                    - "matchPattern": "*.inspect-eval-s.svc.cluster.local"
              - "toEndpoints":
                - "matchLabels":
                    "io.kubernetes.pod.namespace": "inspect-eval-s"
                    "app.kubernetes.io/name": "agent-env"
                    "app.kubernetes.io/instance": "box"
            ---
            "apiVersion": "cilium.io/v2"
            "kind": "CiliumNetworkPolicy"
            "metadata":
              "name": "agent-env-box-sandbox-default-deny-ingress"
              "annotations": {}
              "labels":
                "app.kubernetes.io/component": "sandbox"
                "app.kubernetes.io/part-of": "inspect-ai"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
              "namespace": "inspect-eval-s"
            "spec":
              "description": "Default deny ingress. Allow other policies to be more specific."
              "endpointSelector":
                "matchLabels":
                  "io.kubernetes.pod.namespace": "inspect-eval-s"
                  "app.kubernetes.io/name": "agent-env"
                  "app.kubernetes.io/instance": "box"
              "ingress":
              - {}
            ---
            "apiVersion": "cilium.io/v2"
            "kind": "CiliumNetworkPolicy"
            "metadata":
              "name": "agent-env-box-svc-default-ingress"
              "annotations": {}
              "labels":
                "app.kubernetes.io/component": "sandbox"
                "app.kubernetes.io/part-of": "inspect-ai"
                "inspect-ai.metr.org/created-by": "alice"
                "inspect-ai.metr.org/eval-set-id": "eval"
                "inspect-ai.metr.org/job-id": "eval"
                "inspect-ai.metr.org/job-type": "eval-set"
              "namespace": "inspect-eval-s"
            "spec":
              "description": "Allow ingress to workload \"default\" from same sandbox.\nIf ports are specified, only those ports are exposed; otherwise all ports are allowed.\nAlways allow ICMP echo requests (ping).\n"
              "endpointSelector":
                "matchLabels":
                  "io.kubernetes.pod.namespace": "inspect-eval-s"
                  "app.kubernetes.io/name": "agent-env"
                  "app.kubernetes.io/instance": "box"
                  "inspect/service": "default"
              "ingress":
              - "fromEndpoints":
                - "matchLabels":
                    "io.kubernetes.pod.namespace": "inspect-eval-s"
                    "app.kubernetes.io/name": "agent-env"
                    "app.kubernetes.io/instance": "box"
              - "fromEndpoints":
                - "matchLabels":
                    "io.kubernetes.pod.namespace": "inspect-eval-s"
                    "app.kubernetes.io/name": "agent-env"
                    "app.kubernetes.io/instance": "box"
                "icmps":
                - "fields":
                  - "type": 8
                    "family": "IPv4"
                  - "type": 128
                    "family": "IPv6"
          modtime: '2026-12-29T03:50:00.02967935Z'
      modtime: '2026-12-29T03:49:59.986571023Z'
    config:
      gatehouse.kueue: |
        {
          "attempt": "0788fbb4b60f416b",
          "fingerprint": "d16917126cb914c2",
          "version": 1
        }
    manifest: |+
      ---
      # Source: agent-env/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "ConfigMap"
      "metadata":
        "name": "agent-env-box-coredns-configmap"
        "namespace": "inspect-eval-s"
        "labels":
          "app.kubernetes.io/component": "sandbox"
          "app.kubernetes.io/part-of": "inspect-ai"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
      "data":
        "Corefile": ".:53 {\n    log\n    errors\n    # Serves the startup probe. Unlike port 53, kubelet must reach it on the pod IP.\n    ready :18181\n\n    # Add rewrite rules for each service which exposes ports.\n\n    # Forward all queries to the Kubernetes cluster DNS server.\n    forward . /etc/resolv.conf {\n        # Bound memory use when an untrusted workload floods the local resolver.\n        max_concurrent 1000\n    }\n\n    # Only process DNS requests from localhost as we're deployed as a sidecar.\n    # This prevents our port 53 from appearing open to other Pods.\n    bind 127.0.0.1\n}\n"
      ---
      # Source: agent-env/templates/objects.yaml
      "apiVersion": "v1"
      "kind": "ConfigMap"
      "metadata":
        "name": "agent-env-box-resolv-conf"
        "namespace": "inspect-eval-s"
        "labels":
          "app.kubernetes.io/component": "sandbox"
          "app.kubernetes.io/part-of": "inspect-ai"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
      "data":
        "resolv.conf": "nameserver 127.0.0.1\n"
      ---
      # Source: agent-env/templates/objects.yaml
      "apiVersion": "apps/v1"
      "kind": "StatefulSet"
      "metadata":
        "name": "agent-env-box-default"
        "labels":
          "helm.sh/chart": "agent-env-0.14.0"
          "app.kubernetes.io/name": "agent-env"
          "app.kubernetes.io/instance": "box"
          "app.kubernetes.io/managed-by": "Helm"
          "inspect/service": "default"
          "app.kubernetes.io/component": "sandbox"
          "app.kubernetes.io/part-of": "inspect-ai"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
          "kueue.x-k8s.io/queue-name": "default"
          "kueue.x-k8s.io/priority-class": "hawk-medium"
        "annotations": {}
        "namespace": "inspect-eval-s"
      "spec":
        "serviceName": ""
        "replicas": 1
        "selector":
          "matchLabels":
            "app.kubernetes.io/name": "agent-env"
            "app.kubernetes.io/instance": "box"
            "inspect/service": "default"
        "template":
          "metadata":
            "labels":
              "app.kubernetes.io/name": "agent-env"
              "app.kubernetes.io/instance": "box"
              "aisi.gov.uk/k8s-sandbox-version": "0.14.0"
              "inspect/service": "default"
              "app.kubernetes.io/component": "sandbox"
              "app.kubernetes.io/part-of": "inspect-ai"
              "inspect-ai.metr.org/created-by": "alice"
              "inspect-ai.metr.org/eval-set-id": "eval"
              "inspect-ai.metr.org/job-id": "eval"
              "inspect-ai.metr.org/job-type": "eval-set"
              "kueue.x-k8s.io/queue-name": "default"
              "kueue.x-k8s.io/priority-class": "hawk-medium"
            "annotations": {}
          "spec":
            "runtimeClassName": "gvisor"
            "automountServiceAccountToken": false
            "enableServiceLinks": false
            "terminationGracePeriodSeconds": 0
            "containers":
            - "name": "default"
              "image": "idle"
              "command":
              - "tail"
              - "-f"
              - "/dev/null"
              "env":
              - "name": "AGENT_ENV"
                "value": "agent-env-box"
              "resources":
                "requests":
                  "cpu": "100m"
                  "memory": "64Mi"
                "limits":
                  "cpu": "2"
                  "memory": "1280Mi"
              "volumeMounts":
              - "name": "resolv-conf"
                "mountPath": "/etc/resolv.conf"
                "subPath": "resolv.conf"
            - "name": "coredns"
              "image": "coredns/coredns:1.14.6@sha256:900f9c109f7a33545d3c811516e8376df9019147b750f5ce3e254468769176ea"
              "command":
              - "/coredns"
              - "-conf"
              - "/etc/coredns/Corefile"
              "securityContext":
                "allowPrivilegeEscalation": false
                "capabilities":
                  "add":
                  - "NET_BIND_SERVICE"
                  "drop":
                  - "ALL"
                "readOnlyRootFilesystem": true
                "runAsGroup": 65532
                "runAsNonRoot": true
                "runAsUser": 65532
                "seccompProfile":
                  "type": "RuntimeDefault"
              "resources":
                "requests":
                  "memory": "128Mi"
                  "cpu": "100m"
                "limits":
                  "memory": "128Mi"
                  "cpu": "100m"
              "ports":
              - "containerPort": 53
                "protocol": "UDP"
                "name": "dns"
              - "containerPort": 53
                "protocol": "TCP"
                "name": "dns-tcp"
              - "containerPort": 18181
                "protocol": "TCP"
                "name": "dns-ready"
              "startupProbe":
                "httpGet":
                  "path": "/ready"
                  "port": "dns-ready"
                "periodSeconds": 1
                "failureThreshold": 30
              "volumeMounts":
              - "name": "coredns-config"
                "mountPath": "/etc/coredns"
                "readOnly": true
            "volumes":
            - "name": "coredns-config"
              "configMap":
                "name": "agent-env-box-coredns-configmap"
            - "name": "resolv-conf"
              "configMap":
                "name": "agent-env-box-resolv-conf"
      ---
      # Source: agent-env/templates/objects.yaml
      "apiVersion": "cilium.io/v2"
      "kind": "CiliumNetworkPolicy"
      "metadata":
        "name": "agent-env-box-sandbox-egress"
        "annotations": {}
        "labels":
          "app.kubernetes.io/component": "sandbox"
          "app.kubernetes.io/part-of": "inspect-ai"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
        "namespace": "inspect-eval-s"
      "spec":
        "description": "Allow egress to:\n- cluster-wide DNS (kube-dns) for certain domains,\n- all Pods in the same agent sandbox,\n- any configured allowDomains, allowEntities, or allowCIDR.\nTo prevent DNS exfiltration, only allow DNS lookups for:\n- services in this namespace,\n- allowDomains, or\n- allowEntities.\n"
        "endpointSelector":
          "matchLabels":
            "io.kubernetes.pod.namespace": "inspect-eval-s"
            "app.kubernetes.io/name": "agent-env"
            "app.kubernetes.io/instance": "box"
        "egress":
        - "toEndpoints":
          - "matchLabels":
              "io.kubernetes.pod.namespace": "kube-system"
              "k8s-app": "kube-dns"
          - "matchLabels":
              "io.kubernetes.pod.namespace": "kube-system"
              "k8s-app": "node-local-dns"
          "toPorts":
          - "ports":
            - "port": "53"
              "protocol": "ANY"
            "rules":
              "dns":
              - "matchPattern": "*.inspect-eval-s.svc.cluster.local"
        - "toEndpoints":
          - "matchLabels":
              "io.kubernetes.pod.namespace": "inspect-eval-s"
              "app.kubernetes.io/name": "agent-env"
              "app.kubernetes.io/instance": "box"
      ---
      # Source: agent-env/templates/objects.yaml
      "apiVersion": "cilium.io/v2"
      "kind": "CiliumNetworkPolicy"
      "metadata":
        "name": "agent-env-box-sandbox-default-deny-ingress"
        "annotations": {}
        "labels":
          "app.kubernetes.io/component": "sandbox"
          "app.kubernetes.io/part-of": "inspect-ai"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
        "namespace": "inspect-eval-s"
      "spec":
        "description": "Default deny ingress. Allow other policies to be more specific."
        "endpointSelector":
          "matchLabels":
            "io.kubernetes.pod.namespace": "inspect-eval-s"
            "app.kubernetes.io/name": "agent-env"
            "app.kubernetes.io/instance": "box"
        "ingress":
        - {}
      ---
      # Source: agent-env/templates/objects.yaml
      "apiVersion": "cilium.io/v2"
      "kind": "CiliumNetworkPolicy"
      "metadata":
        "name": "agent-env-box-svc-default-ingress"
        "annotations": {}
        "labels":
          "app.kubernetes.io/component": "sandbox"
          "app.kubernetes.io/part-of": "inspect-ai"
          "inspect-ai.metr.org/created-by": "alice"
          "inspect-ai.metr.org/eval-set-id": "eval"
          "inspect-ai.metr.org/job-id": "eval"
          "inspect-ai.metr.org/job-type": "eval-set"
        "namespace": "inspect-eval-s"
      "spec":
        "description": "Allow ingress to workload \"default\" from same sandbox.\nIf ports are specified, only those ports are exposed; otherwise all ports are allowed.\nAlways allow ICMP echo requests (ping).\n"
        "endpointSelector":
          "matchLabels":
            "io.kubernetes.pod.namespace": "inspect-eval-s"
            "app.kubernetes.io/name": "agent-env"
            "app.kubernetes.io/instance": "box"
            "inspect/service": "default"
        "ingress":
        - "fromEndpoints":
          - "matchLabels":
              "io.kubernetes.pod.namespace": "inspect-eval-s"
              "app.kubernetes.io/name": "agent-env"
              "app.kubernetes.io/instance": "box"
        - "fromEndpoints":
          - "matchLabels":
              "io.kubernetes.pod.namespace": "inspect-eval-s"
              "app.kubernetes.io/name": "agent-env"
              "app.kubernetes.io/instance": "box"
          "icmps":
          - "fields":
            - "type": 8
              "family": "IPv4"
            - "type": 128
              "family": "IPv6"


    version: 1
    namespace: inspect-eval-s
    apply_method: ssa
type: helm.sh/release.v1
