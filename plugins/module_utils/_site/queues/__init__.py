"""The shared ClusterQueues: as the inventory declares them, and as the cluster has them."""
