"""Events on a job, which `kubectl describe` shows to whoever may read the job's namespace."""

from __future__ import annotations

from .._base.errors import printable
from .._base.names import MANAGER, ours
from .._base.objects import JSON, fingerprint
from .._base.resources import WORKLOAD
from .._base.text import abridged
from .._kueue.jobs import GenericJob
from .._kueue.kinds import KINDS

_LONGEST_MESSAGE = 1000
_LONGEST_STEM = 63


def event_name(job: GenericJob, *occasion: str) -> str:
    """Name an Event by its job and occasion, so that writing it again makes no second one."""
    return f"{job.name[:_LONGEST_STEM].rstrip('.-')}.{fingerprint(job.uid, *occasion)}"


def event_on(job: GenericJob, reason: str, message: str, at: str, *, is_warning: bool) -> JSON:
    subject = {"kind": job.kind, "namespace": job.namespace, "name": job.name, "uid": job.uid}
    resource = WORKLOAD if job.kind == WORKLOAD.kind else KINDS.get(job.kind)
    return {
        "metadata": ours(),
        "involvedObject": subject | {"apiVersion": resource and resource.api_version},
        "type": "Warning" if is_warning else "Normal",
        "reason": reason,
        "message": abridged(printable(message), _LONGEST_MESSAGE),
        "source": {"component": MANAGER},
        "firstTimestamp": at,
        "lastTimestamp": at,
        "count": 1,
    }
