"""The log of changes: one ConfigMap, with a key for each entry.

A run adds its own key and replaces none, so two runs at once lose no entry, and one that is damaged hides no other.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._base.background import in_background
from .._base.errors import Refused
from .._base.names import MANAGED_BY_LABEL, MANAGER
from .._base.objects import JSON, dig, is_terminating
from .._base.resources import CONFIG_MAP, NAMESPACE
from .._base.stored import decode, encode
from .._kube import Cluster, Conflict, Forbidden, NotFound
from .names import RECORD_LABEL, RECORD_NAMESPACE
from .store import stored_config_map

LOG_NAME = "changes"
MOST_ENTRIES = 200
# A quarter of what a ConfigMap may hold, which leaves room for runs that add entries at the same moment.
MOST_BYTES = 256 * 1024

# Its place in the log, which no client's clock can upset, and a part that tells simultaneous entries apart.
_ENTRY_KEY = re.compile(r"(\d{10})-\w+\.json")


@dataclass(frozen=True)
class ChangedField:
    """One value before and after, as text. None means that it is not set."""

    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class ChangedObject:
    action: str
    object: str
    fields: list[ChangedField]
    omitted_fields: int = 0


@dataclass(frozen=True)
class LogEntry:
    """What one task changed. docs/status.md describes the fields."""

    at: str
    by: str
    reason: str
    deployment: str | None = None
    failed: bool = False
    confirmations: dict[str, str] = field(default_factory=dict)
    objects: list[ChangedObject] = field(default_factory=list)
    omitted_objects: int = 0


def read_log(cluster: Cluster, warn: Callable[[str], None]) -> Iterator[LogEntry]:
    """Yield the entries, the latest first. One that cannot be read is left out, with a warning."""
    stored = _entries_in(stored_config_map(cluster, LOG_NAME))
    for key in sorted(stored, reverse=True):
        try:
            yield decode(LogEntry, stored[key], f"The entry {key} of {CONFIG_MAP.describe(LOG_NAME, RECORD_NAMESPACE)}")
        except Refused as error:
            warn(str(error))


def append_to_log(cluster: Cluster, entries: Sequence[LogEntry]) -> None:
    """Add entries under the user's name, and drop the oldest beyond the bounds.

    A cluster without the records' namespace keeps no log.
    """
    try:
        _append(cluster, entries)
    except (Forbidden, NotFound):
        namespace = cluster.get(NAMESPACE, RECORD_NAMESPACE)
        if namespace and not is_terminating(namespace):
            raise


def log_patch(stored: Mapping[str, str], texts: Sequence[str]) -> dict[str, str | None]:
    """Make the patch of the ConfigMap's data that adds these entries, and drops those that no longer fit."""
    last = int(max(stored, default="0").partition("-")[0])
    added = {f"{place:010}-{secrets.token_hex(4)}.json": text for place, text in enumerate(texts, last + 1)}
    kept, size = set(), 0
    for key, text in sorted({**stored, **added}.items(), reverse=True)[:MOST_ENTRIES]:
        size += len(text)
        if size <= MOST_BYTES:
            kept.add(key)
    return {**dict.fromkeys(stored.keys() - kept), **{key: added[key] for key in added.keys() & kept}}


def _append(cluster: Cluster, entries: Sequence[LogEntry]) -> None:
    user = in_background(lambda: cluster.user)
    live = cluster.get(CONFIG_MAP, LOG_NAME, RECORD_NAMESPACE)
    texts = [encode(replace(entry, by=user.result())) for entry in entries]
    patch = {"data": log_patch(_entries_in(live), texts)}
    if live is None:
        labels = {MANAGED_BY_LABEL: MANAGER, RECORD_LABEL: LOG_NAME}
        metadata = {"name": LOG_NAME, "namespace": RECORD_NAMESPACE, "labels": labels}
        try:
            cluster.create(CONFIG_MAP, {"metadata": metadata} | patch)
        except Conflict:
            pass  # Another run has just begun the log.
        else:
            return
    cluster.patch(CONFIG_MAP, LOG_NAME, RECORD_NAMESPACE, patch)


def _entries_in(config_map: JSON | None) -> dict[str, str]:
    return {key: text for key, text in dig(config_map, "data", default={}).items() if _ENTRY_KEY.fullmatch(key)}
