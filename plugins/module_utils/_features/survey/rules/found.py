"""Whose queues a survey found. These words stand alone because Ansible imports the report with every filter."""

NO_QUEUES, THEIR_QUEUES, OUR_QUEUES = "none", "theirs", "ours"
