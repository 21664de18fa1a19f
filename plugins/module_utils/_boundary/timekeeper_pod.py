"""The timekeeper as its CronJob runs it, without Ansible. Its argument, if any, says where Prometheus is."""

from __future__ import annotations

import sys

from .._base.errors import GatehouseError, printable
from .._base.objects import now
from .._base.text import abridged
from .._features.timekeeper.meter import Meter
from .._features.timekeeper.report import timekeeper_lines
from .._features.timekeeper.run import keep_time
from .._kube import Cluster, Writer
from .._kube.kubeconfig import OWN_SERVICE_ACCOUNT
from .._records.change_log import LogEntry
from .._records.names import LONGEST_REASON, NO_REASON
from .log_entries import as_logged
from .log_writing import PATIENCE_SECONDS, write_log


def main() -> None:
    writer, failure = Writer(Cluster(OWN_SERVICE_ACCOUNT), check_mode=False), None
    reasons: list[str] = []
    try:
        result = keep_time(writer, _warn, reasons.append, meter=Meter.in_pod(sys.argv[1]) if sys.argv[1:] else None)
    except GatehouseError as error:
        result, failure = error.details, str(error)
        _say(failure)
    if writer.changes:
        objects = as_logged(writer.changes, secrets=set())
        entry = LogEntry(
            at=now(),
            by="",
            reason=abridged("".join(reasons), LONGEST_REASON) or NO_REASON,
            failed=failure is not None,
            objects=objects,
            omitted_objects=len(writer.changes) - len(objects),
        )
        write_log(writer.cluster, [entry], PATIENCE_SECONDS, _warn)
    _say("\n".join(timekeeper_lines(result | {"failure": failure})))
    raise SystemExit(0 if failure is None else 1)


def _warn(text: str) -> None:
    _say(f"Warning: {printable(text)}")


def _say(text: str) -> None:
    sys.stdout.write(f"{text}\n")
