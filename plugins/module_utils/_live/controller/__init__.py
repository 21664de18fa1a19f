"""Kueue's controller as it runs."""
