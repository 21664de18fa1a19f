"""Play a trace of past work through the queues of an inventory, and through alternatives to them."""
