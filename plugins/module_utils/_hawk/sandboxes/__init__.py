"""Render, judge and install the sandboxes that a runner asks for."""
