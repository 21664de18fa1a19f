# A gated job in plain mode, which is also held, and one in Kueue mode.
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: train
    namespace: default
    labels:
      gatehouse.kueue/gated-job: plain
      gatehouse.kueue/project: vision
    annotations:
      gatehouse.kueue/dispatch: '{"fingerprint": "3ec22f1daac90f9c", "gated": true, "held": true, "version": 1}'
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/job-name: train
          job-name: train
      spec:
        containers:
          - image: idle
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: '1'
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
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
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/job-name: train
          job-name: train
      spec:
        containers:
          - image: idle
            imagePullPolicy: Always
            name: main
            resources:
              requests:
                cpu: '1'
                memory: 64Mi
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
