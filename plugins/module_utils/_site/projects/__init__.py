"""Which LocalQueue a project has."""
