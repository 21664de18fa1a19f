"""What a Pod asks for, and where it can run."""
