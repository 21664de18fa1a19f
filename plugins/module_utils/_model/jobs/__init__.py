"""Submitted jobs and their sandboxes."""
