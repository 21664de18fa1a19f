"""Kueue's controller: its versions, configuration and health."""
