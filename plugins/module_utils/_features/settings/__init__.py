"""Check the kueue_* variables before a role uses them."""
