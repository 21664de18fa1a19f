"""Notices: the Events that tell a researcher why a job waits, and when it should start."""
