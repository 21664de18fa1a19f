"""Remove Kueue from a cluster."""
