"""Dispatch a gated job, and steer it."""
