"""The process that is parent to a cluster's components, and kubelet and network for Kueue's controller."""
