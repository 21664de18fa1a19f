"""Switch deployments, and enrol their namespaces."""
