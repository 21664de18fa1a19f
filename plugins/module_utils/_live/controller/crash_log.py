"""Read why a Pod of the controller crashed. Kueue's chart sets no termination message, so only its log says."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import replace

from ..._base.errors import ClusterError
from ..._kube import Cluster
from ..._kube.requests import Request
from ..._kueue.kinds import POD

_LOG = replace(POD, subresource="log")
_QUERY = {"container": "manager", "previous": "true", "tailLines": "200", "limitBytes": str(2**20)}
_LONGEST = 600
# What follows a word for a credential, and the user and password of an address.
_CREDENTIAL = re.compile(
    r"(?i)(\bbearer\s+|(?:token|password|secret|key)[\\\"']*\s*[=:]\s*[\\\"']*)[^\s\\\"',]{8,}|(://)[^/\s]*(?=@)"
)


def read_last_error(cluster: Cluster, namespace: str, pod: str) -> str | None:
    """The last error of the Pod's crashed container, or None if the cluster does not give its log."""
    request = Request("GET", _LOG.path(pod, namespace), f"read the log of Pod {pod}", _QUERY, accept="*/*", attempts=1)
    with suppress(ClusterError):
        return last_error(cluster.deliver(request).body.decode(errors="replace"))
    return None


def last_error(log: str) -> str | None:
    """Pick the last error from a log, without credentials. No other line is quoted: one holds the configuration."""
    error = next(filter(None, map(_error_in, reversed(log.splitlines()))), None)
    return error and _CREDENTIAL.sub(r"\1\2********", " ".join(error.split()))[:_LONGEST]


def _error_in(line: str) -> str | None:
    try:
        entry = json.loads(line)
    except ValueError:
        # Go's runtime and its parser of flags do not use the logger.
        return line if line.startswith(("panic:", "fatal error:", "invalid value", "flag provided")) else None
    if isinstance(entry, dict) and entry.get("level") in ("error", "panic", "fatal"):
        return ": ".join(str(entry[key]) for key in ("msg", "error") if key in entry)
    return None
