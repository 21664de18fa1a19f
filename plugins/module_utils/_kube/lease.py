"""A lock across processes and machines that frees itself when its holder dies."""

from __future__ import annotations

import contextlib
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from .._base.errors import ClusterError
from .._base.names import ours
from .._base.objects import JSON, dig
from .._base.resources import LEASE
from .api_errors import Conflict, NotFound
from .cluster import Cluster
from .waiting import wait_until

# Another machine's clock is believed only when it cannot be wrong by enough to matter.
_CLOCK_SKEW = timedelta(minutes=10)


class LeaseLost(ClusterError):
    pass


class Lease:
    """A Kubernetes Lease used as a lock. Give `holder` to go on with one that an earlier task took."""

    def __init__(self, cluster: Cluster, name: str, namespace: str, seconds: int, holder: str | None = None) -> None:
        self.holder = holder or f"{socket.gethostname()}/{secrets.token_hex(6)}"
        self._cluster = cluster
        self._name = name
        self._namespace = namespace
        self._seconds = seconds
        self._seen_version = ""
        self._seen_at = 0.0
        self._written_at = 0.0

    def acquire(self, seconds: float) -> None:
        wait_until(self._subject, self._try_to_take, seconds)

    def renew(self) -> None:
        """Raise LeaseLost if the Lease is no longer this holder's."""
        live = self._read()
        # A conflict can be our own write, repeated after its reply was lost.
        if self._is_mine(live) and (self._write(live) or self._is_mine(self._read())):
            return
        raise LeaseLost(f"{self._subject} ran out, and another run may have taken over. Run again.")

    def require_held(self) -> None:
        """Renew if the Lease may be about to run out, as after a laptop's sleep, which only the wall clock shows."""
        if time.time() - self._written_at > self._seconds / 2:
            self.renew()

    def release(self) -> None:
        """Give the Lease up. A failure is ignored, since the Lease then runs out by itself."""
        with contextlib.suppress(ClusterError):
            live = self._read()
            if live is not None and self._is_mine(live):
                self._cluster.delete(LEASE, live, only_if_unchanged=True)

    @contextlib.contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Renew in the background. Call `renew` before a step that must not happen without the Lease."""
        done = threading.Event()

        def keep() -> None:
            while not done.wait(self._seconds / 4):
                with contextlib.suppress(ClusterError):
                    self.renew()

        keeper = threading.Thread(target=keep, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()

    @contextlib.contextmanager
    def acquired(self, wait_seconds: float) -> Iterator[None]:
        self.acquire(wait_seconds)
        try:
            with self.kept_alive():
                yield
        finally:
            self.release()

    @property
    def _subject(self) -> str:
        return LEASE.describe(self._name, self._namespace)

    def _try_to_take(self) -> str | None:
        live = self._read()
        if live is not None and not self._is_mine(live) and not self._has_run_out(live):
            return f"another run holds it ({dig(live, 'spec', 'holderIdentity')}). Let that run finish"
        return None if self._write(live) else "another run took it first"

    def _has_run_out(self, live: JSON) -> bool:
        if live["metadata"]["resourceVersion"] != self._seen_version:
            self._seen_version, self._seen_at = live["metadata"]["resourceVersion"], time.monotonic()
        seconds = int(dig(live, "spec", "leaseDurationSeconds", default=0))
        if time.monotonic() - self._seen_at >= seconds:
            return True
        renewed = datetime.fromisoformat(dig(live, "spec", "renewTime", default=live["metadata"]["creationTimestamp"]))
        return datetime.now(UTC) > renewed + timedelta(seconds=seconds) + _CLOCK_SKEW

    def _is_mine(self, live: JSON | None) -> bool:
        return bool(dig(live, "spec", "holderIdentity") == self.holder)

    def _read(self) -> JSON | None:
        return self._cluster.get(LEASE, self._name, self._namespace)

    def _write(self, live: JSON | None) -> bool:
        started = time.time()
        spec = {
            "holderIdentity": self.holder,
            "leaseDurationSeconds": self._seconds,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        try:
            if live is None:
                metadata = {"name": self._name, "namespace": self._namespace} | ours()
                self._cluster.create(LEASE, {"metadata": metadata, "spec": spec})
            else:
                unchanged = {"resourceVersion": live["metadata"]["resourceVersion"]}
                self._cluster.patch(LEASE, self._name, self._namespace, {"metadata": unchanged, "spec": spec})
        except Conflict:
            return False
        except NotFound:
            if live is None:
                raise
            return False
        self._written_at = started
        return True
