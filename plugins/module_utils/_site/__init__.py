"""What the collection keeps and reads in a cluster, for all features alike."""
