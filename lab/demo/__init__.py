"""Tells the collection's story with the real playbooks, on a cluster of its own."""
