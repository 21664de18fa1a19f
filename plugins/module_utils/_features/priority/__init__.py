"""Move work up or down in its queue."""
