"""Hawk's kind of job: runners, their hook, sandboxes and the guard, and the canary that tries them out."""
