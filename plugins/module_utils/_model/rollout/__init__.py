"""A run's variables, its plan and its report."""
