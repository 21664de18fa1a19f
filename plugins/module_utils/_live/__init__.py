"""What is in the cluster now: the controller, the queues, the work and why it waits."""
