"""Stop and delete the jobs that `submit` made."""
