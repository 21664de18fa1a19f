"""A model of Kueue's scheduler, which says who starts after a change (`outcome`), and when work starts (`forecast`).

`playback` gives it work that arrives over time.

The names are Kueue's, so that the two can be read side by side. A name in brackets in a docstring is the Go function
or field that the rule mirrors.

    Here                In Kueue v0.19
    QueueModel          pkg/cache/scheduler: the ClusterQueues and cohorts of a Snapshot
    WorkloadInfo        pkg/workload: Info
    ReservingWorkload   pkg/cache/scheduler: one of the Workloads of a ClusterQueueSnapshot
    ReservingWorkloads  pkg/cache/scheduler: the Workloads of a ClusterQueueSnapshot
    PendingWorkloads    pkg/cache/queue: ClusterQueue
    Scheduler           pkg/scheduler: Scheduler
    FlavorAssigner      pkg/scheduler/flavorassigner: FlavorAssigner
    Assignment          pkg/scheduler: an entry, with its Assignment and its preemption targets
    Preemptor           pkg/scheduler/preemption: Preemptor, with its preemptionCtx

`Headroom` and `Timing` have no counterpart. What the model leaves out is in `not_modelled.py`, one folder up.
"""
