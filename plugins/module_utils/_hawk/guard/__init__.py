"""The limit on how many unfinished jobs one user may have."""
