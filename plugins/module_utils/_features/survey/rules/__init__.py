"""From what was seen in a cluster to a draft of its variables."""
