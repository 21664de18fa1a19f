"""Whose queues a survey found. These words stand alone because Ansible imports the report with every filter."""

from __future__ import annotations

NO_QUEUES, THEIR_QUEUES, OUR_QUEUES = "none", "theirs", "ours"
