"""Measure the controller under a backlog."""
