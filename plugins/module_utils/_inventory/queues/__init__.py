"""Check and read kueue_queues and the variables that go with it."""
