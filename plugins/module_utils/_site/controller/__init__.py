"""Kueue's controller: how it is to be configured, and how it runs."""
