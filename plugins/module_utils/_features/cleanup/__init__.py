"""Remove jobs: by id, or by the janitor once they have ended."""
