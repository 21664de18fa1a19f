"""Report who holds quota, who waits, and why."""
