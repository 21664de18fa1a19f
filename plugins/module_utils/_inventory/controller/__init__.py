"""What the operator asks of Kueue's controller."""
