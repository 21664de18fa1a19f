"""Who waits, who holds quota, and why."""
