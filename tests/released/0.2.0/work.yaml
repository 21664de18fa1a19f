# Two running Jobs, a gated Job, older work and an exempt service.
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: running
    namespace: dev-team
    labels:
      kueue.x-k8s.io/queue-name: default
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    manualSelector: false
    template:
      metadata:
        labels: {}
        annotations: {}
      spec:
        containers:
          - name: main
            image: idle
            resources:
              requests:
                cpu: '1'
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: running
    namespace: team
    labels:
      kueue.x-k8s.io/queue-name: default
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    manualSelector: false
    template:
      metadata:
        labels: {}
        annotations: {}
      spec:
        containers:
          - name: main
            image: idle
            resources:
              requests:
                cpu: '1'
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: false
    podReplacementPolicy: TerminatingOrFailed
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: train
    namespace: training
    labels:
      gatehouse.kueue/gated-job: kueue
      gatehouse.kueue/project: vision
      kueue.x-k8s.io/queue-name: ma-vision
    annotations:
      gatehouse.kueue/dispatch: '{"fingerprint": "3ec22f1daac90f9c", "gated": true, "held": false, "version": 1}'
      kueue.x-k8s.io/admission-gated-by: gatehouse.kueue/dispatch
  spec:
    parallelism: 1
    completions: 1
    backoffLimit: 6
    manualSelector: false
    template:
      metadata:
        labels: {}
      spec:
        containers:
          - name: main
            image: idle
            resources:
              requests:
                cpu: '1'
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Never
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    completionMode: NonIndexed
    suspend: true
    podReplacementPolicy: TerminatingOrFailed
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: older
    namespace: team
    annotations: {}
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: older
    template:
      metadata:
        labels:
          app: older
      spec:
        containers:
          - name: main
            image: idle
            resources:
              requests:
                cpu: 100m
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 25%
        maxSurge: 25%
    revisionHistoryLimit: 10
    progressDeadlineSeconds: 600
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: site
    namespace: web
    annotations: {}
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: site
    template:
      metadata:
        labels:
          app: site
      spec:
        containers:
          - name: main
            image: idle
            resources:
              requests:
                cpu: 100m
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            imagePullPolicy: Always
        restartPolicy: Always
        terminationGracePeriodSeconds: 30
        dnsPolicy: ClusterFirst
        securityContext: {}
        schedulerName: default-scheduler
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 25%
        maxSurge: 25%
    revisionHistoryLimit: 10
    progressDeadlineSeconds: 600
