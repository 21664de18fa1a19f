"""Budgets, and the queues that they become."""
