"""Check budgets and shapes against each other, and against the cluster."""
