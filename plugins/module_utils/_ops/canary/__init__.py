"""The rollout's live checks."""
