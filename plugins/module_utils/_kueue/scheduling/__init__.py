"""A model of Kueue's scheduler, which says who starts after a change (`outcome`), and when work starts (`forecast`).

A `Setting` holds the ClusterQueues and cohorts. Each Workload is a `Ticket`, which waits in its queue's `Line`. In a
cycle of the `Scheduler`, the `Assigner` makes the head of each line an `Offer` of flavors. If those lack room, a
`Claim` chooses whom to preempt. An admitted ticket has a `Hold` on quota.
"""
