"""Hawk's kind of job: a runner and its sandboxes."""
