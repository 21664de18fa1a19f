"""Read a cluster, and write a commented draft of the variables that would suit it."""
