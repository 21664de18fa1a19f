"""Wait until no managed work is left."""
