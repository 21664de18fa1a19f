"""Draining, removing jobs and uninstalling."""
