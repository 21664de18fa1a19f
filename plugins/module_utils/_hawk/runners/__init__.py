"""Submit and remove runners. Each is a Helm release with a Job and its namespaces."""
