"""Report on jobs and queues."""
