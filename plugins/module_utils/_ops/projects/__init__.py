"""Give projects their queues, and look a queue up."""
