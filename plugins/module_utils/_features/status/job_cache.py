"""An optional Valkey cache of each job's status. Whatever goes wrong with it, the cluster is asked instead.

A key ends in the Job's UID and resource version, which are read from the cluster each time. So a launch, a resume and
a delete advance the version whoever makes them, and a slow read can only store under a key that nobody asks for again.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from ..._base.deadline import call_within
from ..._base.errors import GatehouseError, InvalidInput
from ..._base.libraries import valkey
from ..._base.objects import JSON, fingerprint
from ..._hawk.job_names import Site

LIFETIME_SECONDS = 5

_FORMAT = "gatehouse:admission:v3"
_PATIENCE_SECONDS = 1.0
_SCHEMES = ("valkey", "valkeys", "redis", "rediss", "unix")


class JobCache:
    def __init__(self, url: str | None, seconds: int, warn: Callable[[str], None], variable: str = "cache_url") -> None:
        if url and url.partition("://")[0] not in _SCHEMES:
            raise InvalidInput(f"{variable} must start with one of {', '.join(f'{each}://' for each in _SCHEMES)}.")
        self.state = "on" if url and seconds else "off"
        self._url = url or ""
        self._seconds = seconds
        self._warn = warn
        self._client: Any = None

    def read(self, site: Site, jobs: Mapping[str, JSON]) -> dict[str, JSON]:
        keys = {job_id: _key(site, job_id, job) for job_id, job in jobs.items()}
        values = (keys and self._ask(lambda client: client.mget([*keys.values()]))) or ()
        opened = {job_id: _opened(keys[job_id], value) for job_id, value in zip(keys, values, strict=False)}
        return {job_id: status for job_id, status in opened.items() if status is not None}

    def write(self, site: Site, jobs: Mapping[str, JSON], statuses: Mapping[str, JSON], read_at: float) -> None:
        """Store these statuses. An entry's life starts when its read did."""
        milliseconds = int((read_at + self._seconds - time.monotonic()) * 1000)

        def store(client: Any) -> object:
            pipeline = client.pipeline(transaction=False)
            for job_id, status in statuses.items():
                key = _key(site, job_id, jobs[job_id])
                pipeline.set(key, json.dumps([fingerprint(key, status), status]), px=milliseconds)
            return pipeline.execute()

        if statuses and milliseconds > 0:
            self._ask(store)

    def _ask(self, request: Callable[[Any], Any]) -> Any:
        """Send a request to the cache, and return None if that fails."""
        if self.state != "on":
            return None
        try:
            library = valkey()
        except GatehouseError as error:
            return self._give_up(str(error))

        def attempt() -> Any:
            self._client = self._client or library.Valkey.from_url(self._url)
            return request(self._client)

        try:
            return call_within(_PATIENCE_SECONDS, attempt)
        except TimeoutError:
            return self._give_up(f"It did not answer within {_PATIENCE_SECONDS:g} second.")
        except Exception as error:  # A damaged reply raises more than the library's own errors.
            return self._give_up(f"{type(error).__name__}.")

    def _give_up(self, why: str) -> None:
        self.state = "failed"
        self._warn(f"The cache failed, so the cluster was asked instead. {why}")


def _key(site: Site, job_id: str, job: JSON) -> str:
    """The cache key of a job.

    The braces keep one deployment's keys on one node of a Valkey cluster, so that they can be read at once.
    """
    scope, metadata = fingerprint(site.deployment, site.namespace_prefix), job["metadata"]
    return f"{_FORMAT}:{{{scope}}}:{job_id}:{metadata['uid']}.{metadata['resourceVersion']}"


def _opened(key: str, value: Any) -> JSON | None:
    """The status in a cached value, or None.

    The checksum covers the key too, so neither a damaged value nor another job's passes.
    """
    try:
        checksum, status = json.loads(value)
    except (RecursionError, TypeError, ValueError):
        return None
    return status if isinstance(status, dict) and checksum == fingerprint(key, status) else None
