"""The work that Kueue manages, and why each piece waits."""
