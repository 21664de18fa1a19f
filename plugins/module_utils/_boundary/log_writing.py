"""Write to the log of changes, in a way that can neither fail a change nor hold a run up for long."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from .._base.errors import GatehouseError
from .._kube import Cluster
from .._records.change_log import LogEntry, append_to_log

PATIENCE_SECONDS = 30
ROLLBACK_PATIENCE_SECONDS = 3


def write_log(cluster: Cluster, entries: Sequence[LogEntry], seconds: float, warn: Callable[[str], None]) -> None:
    """Log the entries under the user's name. Warn if that fails, or has not ended in `seconds`."""
    failures = [f"The API server took more than {seconds} seconds, so the entry may be missing."]

    def write() -> None:
        try:
            append_to_log(cluster, entries)
        except GatehouseError as error:
            failures[0] = str(error)
        else:
            failures.clear()

    writing = threading.Thread(target=write, daemon=True)
    writing.start()
    writing.join(seconds)
    for failure in failures:
        warn(f"The change was made, but not logged. {failure}")
