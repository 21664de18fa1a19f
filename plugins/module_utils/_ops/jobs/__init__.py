"""Submit, reorder and remove jobs."""
