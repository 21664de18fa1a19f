"""Drain and uninstall."""
