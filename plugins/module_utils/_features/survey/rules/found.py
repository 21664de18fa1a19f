"""Whose queues a survey found. They stand alone because Ansible imports the report with every filter."""

NO_QUEUES, THEIR_QUEUES, OUR_QUEUES = "none", "theirs", "ours"
