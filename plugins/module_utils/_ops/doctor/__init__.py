"""Examine a whole installation."""
