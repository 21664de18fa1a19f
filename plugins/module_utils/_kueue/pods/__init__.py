"""What a Pod asks for, what Kueue charges for it, and where it can run."""
