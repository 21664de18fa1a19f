---
kueue_cluster_owner: true
kueue_enabled: true
kueue_queues:
  runners: {cpu: 16, memory: 128Gi}
  sandboxes: {cpu: 32, memory: 128Gi}
