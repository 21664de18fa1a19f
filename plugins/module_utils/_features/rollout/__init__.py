"""Order a staged rollout, run its canary, and report on it."""
