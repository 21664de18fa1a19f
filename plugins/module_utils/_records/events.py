"""Where the guard's decisions and the failed checks of a project's queue go: a file, and CloudWatch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._aws.client import AwsError
from .._aws.logs import put_event
from .._base.event_log import append_event
from .._base.objects import JSON


@dataclass(frozen=True)
class EventLog:
    warn: Callable[[str], None]
    path: str | None = None
    log_group: str | None = None
    region: str | None = None

    def add(self, event: JSON, outcome: str) -> None:
        """Log one event. A failure to send it is a warning, and a file that cannot be written raises InvalidInput.

        `outcome` starts either message.
        """
        if self.log_group:
            try:
                put_event(self.log_group, self.region, event)
            except AwsError as error:
                self.warn(f"{outcome}, but its event did not reach the CloudWatch log group {self.log_group}: {error}")
        if self.path:
            append_event(self.path, event, outcome)
