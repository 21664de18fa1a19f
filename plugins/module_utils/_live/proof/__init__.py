"""Ask the API server whether new work in a deployment's standing namespaces passes Kueue or queues."""
