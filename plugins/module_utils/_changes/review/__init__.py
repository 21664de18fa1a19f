"""The review: what a set of changes would start, evict, strand, let past the quota or lose, and who confirmed it."""
