"""Review budgets, and manage the shared queues."""
