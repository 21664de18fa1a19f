"""A model of Kueue's scheduler, and what it foretells: who starts after a change, and when."""
