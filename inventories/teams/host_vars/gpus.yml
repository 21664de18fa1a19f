---
kueue_queues:
  vision:
    cpu: 32
    memory: 256Gi
    nvidia.com/gpu: 8
    cohort: research
    lending_limit: {nvidia.com/gpu: 6} # Two are always free for its own work.
    preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
  speech:
    cpu: 16
    memory: 128Gi
    nvidia.com/gpu: 4
    cohort: research
    borrowing_limit: {nvidia.com/gpu: 6}
    preemption: {reclaimWithinCohort: Any}
  robotics:
    cpu: 16
    memory: 128Gi
    nvidia.com/gpu: 4
    cohort: research
    preemption: {reclaimWithinCohort: Any}

kueue_namespaces:
  - {name: vision, queue: vision}
  - {name: speech, queue: speech}
  - {name: robotics, queue: robotics}

kueue_priority_classes:
  urgent: {value: 1000, namespaces: [vision]}

kueue_guardrails: deny
