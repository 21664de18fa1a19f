---
# What kwok does in place of a kubelet. The Pods of Kueue's controller are left to lab/supervisor/kubelet.py.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-becomes-ready
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.status.conditions[]? | select(.type == "Ready") | .status', operator: DoesNotExist}
  next:
    statusTemplate: |
      conditions:
        - type: Ready
          status: "True"
          reason: KubeletReady
          lastHeartbeatTime: {{ Now | Quote }}
          lastTransitionTime: {{ Now | Quote }}
      {{ if not .status.capacity }}
      capacity: &resources {cpu: "16", memory: 64Gi, ephemeral-storage: 200Gi, pods: "250"}
      allocatable: *resources
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-starts
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - key: '.metadata.labels | [.["app.kubernetes.io/name"], .["control-plane"]] | join("/")'
        operator: NotIn
        values: [kueue/controller-manager]
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
  next:
    statusTemplate: |
      phase: Running
      startTime: {{ Now | Quote }}
      conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ Now | Quote }} }
        - {type: ContainersReady, status: "True", lastTransitionTime: {{ Now | Quote }} }
        - {type: Ready, status: "True", lastTransitionTime: {{ Now | Quote }} }
      initContainerStatuses:
      {{ range .spec.initContainers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: true
          {{ if .restartPolicy }}
          started: true
          state: {running: {startedAt: {{ Now | Quote }} }}
          {{ else }}
          state: {terminated: {exitCode: 0, reason: Completed}}
          {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: true
          started: true
          state: {running: {startedAt: {{ Now | Quote }} }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-succeeds
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.metadata.annotations["lab.gatehouse/ends-after"]', operator: Exists}
      - {key: '.metadata.annotations["lab.gatehouse/fails-after"]', operator: DoesNotExist}
  delay:
    durationFrom:
      expressionFrom: '.metadata.annotations["lab.gatehouse/ends-after"]'
  next:
    statusTemplate: |
      phase: Succeeded
      conditions:
        - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          state: {terminated: {exitCode: 0, reason: Completed, finishedAt: {{ Now | Quote }} }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-fails
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.metadata.annotations["lab.gatehouse/fails-after"]', operator: Exists}
  delay:
    durationFrom:
      expressionFrom: '.metadata.annotations["lab.gatehouse/fails-after"]'
  next:
    statusTemplate: |
      phase: Failed
      conditions:
        - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          state: {terminated: {exitCode: 1, reason: Error, finishedAt: {{ Now | Quote }} }}
      {{ end }}
---
# Controllers that hold a finalizer on a Pod wait for its final phase.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: deleted-pod-stops
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - key: '.metadata.labels | [.["app.kubernetes.io/name"], .["control-plane"]] | join("/")'
        operator: NotIn
        values: [kueue/controller-manager]
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: .status.phase, operator: In, values: [Pending, Running]}
  next:
    statusTemplate: |
      phase: Failed
      conditions:
        - {type: ContainersReady, status: "False", lastTransitionTime: {{ Now | Quote }} }
        - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          state: {terminated: {exitCode: 143, reason: Error, finishedAt: {{ Now | Quote }} }}
      {{ end }}
---
# This only ends the grace period. Finalizers stay for their owners to remove.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: stopped-pod-goes
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - key: '.metadata.labels | [.["app.kubernetes.io/name"], .["control-plane"]] | join("/")'
        operator: NotIn
        values: [kueue/controller-manager]
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: .status.phase, operator: In, values: [Succeeded, Failed]}
      - {key: .metadata.deletionGracePeriodSeconds | tostring, operator: NotIn, values: ["0"]}
  next:
    delete: true
