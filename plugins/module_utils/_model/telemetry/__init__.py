"""What monitoring systems are given."""
