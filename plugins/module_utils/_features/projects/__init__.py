"""Create and remove the LocalQueues of projects."""
