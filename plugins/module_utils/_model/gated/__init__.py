"""The rules for jobs that a dispatcher gates, opens and holds."""
