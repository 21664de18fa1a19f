"""Sum up what a rehearsed rollout would do."""
