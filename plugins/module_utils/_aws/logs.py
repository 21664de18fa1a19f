"""Send an event to a log group of CloudWatch."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from typing import Any

from .._base.objects import JSON
from .client import ask_aws

LOG_STREAM = "gatehouse-kueue"


def put_event(log_group: str, region: str | None, event: JSON) -> None:
    """Add the event as one JSON line. The stream is created on first use, and the log group never."""
    stream = {"logGroupName": log_group, "logStreamName": LOG_STREAM}
    line = {"timestamp": int(time.time() * 1000), "message": json.dumps(event)}

    def put(logs: Any) -> None:
        try:
            logs.put_log_events(**stream, logEvents=[line])
        except logs.exceptions.ResourceNotFoundException:
            with suppress(logs.exceptions.ResourceAlreadyExistsException):
                logs.create_log_stream(**stream)
            logs.put_log_events(**stream, logEvents=[line])

    ask_aws("logs", region, put)
