"""Create the shared queues, change their quotas, and hold them."""
