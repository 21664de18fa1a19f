"""Create a job behind a gate, and open, hold or remove it."""
