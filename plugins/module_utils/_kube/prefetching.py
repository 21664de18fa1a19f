"""Send the reads that a block of code will make side by side, and answer the block from their replies.

The block stays plain sequential code, and meets each error where it always would. Only what a prefetch asks for is
kept. All of it is dropped at the first write or wait, so a read never returns what is older than either.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from .._base.background import in_background
from .connection import Reply

# A call that only reads. What it returns or raises is dropped, and a stream is read to its end.
Read = Callable[[], object]

# By the wall clock, which also shows a laptop's sleep.
_KEPT_SECONDS = 10


class _Abandoned(Exception):
    """Ends a prefetch whose replies nobody would use."""


@dataclass
class _Shared:
    reply: Future[Reply] = field(default_factory=Future)
    is_kept: bool = False


class _Replies:
    """The replies that a block shares with its prefetches, and with the blocks inside it."""

    def __init__(self) -> None:
        self.prefetches: dict[Read, Future[None]] = {}
        self._by_request: dict[Hashable, _Shared] = {}
        self._lock = threading.Lock()
        self._good_until = time.time() + _KEPT_SECONDS

    @property
    def is_current(self) -> bool:
        return time.time() < self._good_until

    def drop(self) -> None:
        with self._lock:
            self._good_until = 0
            self._by_request.clear()

    def start(self, read: Read) -> Future[None]:
        with self._lock:
            if read not in self.prefetches:
                self.prefetches[read] = in_background(_prefetch, read)
            return self.prefetches[read]

    def reply_to(self, request: Hashable, fetch: Callable[[], Reply]) -> Reply:
        with self._lock:
            # Asked under the lock: after a drop, a prefetch would not see that the block has made its request.
            is_current = self.is_current
            if is_prefetching() and not is_current:
                raise _Abandoned
            known = self._by_request.get(request) if is_current else None
            shared = known if known and (known.is_kept or is_prefetching()) else _Shared()
            shared.is_kept |= is_prefetching()
            # The block may get to a request just ahead of the prefetch that will ask for it.
            if is_current and not all(each.done() for each in self.prefetches.values()):
                self._by_request[request] = shared
        if shared is not known:
            try:
                shared.reply.set_result(fetch())
            except Exception as error:
                shared.reply.set_exception(error)
        return shared.reply.result()


_replies: ContextVar[_Replies | None] = ContextVar("replies", default=None)
_is_prefetching: ContextVar[bool] = ContextVar("is_prefetching", default=False)


@contextmanager
def sharing_replies(*reads: Read) -> Iterator[None]:
    """Start the reads, and keep their replies for the block. Inside another such block, they join that one's."""
    replies = _current() or _Replies()
    token = _replies.set(replies)
    started = [replies.start(read) for read in reads]
    try:
        yield
    finally:
        _replies.reset(token)
        if _replies.get() is not replies:
            replies.drop()
        wait(started)


def prefetch(*reads: Read) -> None:
    """Make further reads side by side, from within a prefetch that has found out which are needed."""
    if replies := _current():
        wait([replies.start(read) for read in reads])


def read_afresh() -> None:
    """Drop what was prefetched. Call it before a read that must be newer than an earlier one."""
    if replies := _replies.get():
        replies.drop()


def is_prefetching() -> bool:
    return _is_prefetching.get()


def shared_reply(request: Hashable, fetch: Callable[[], Reply]) -> Reply:
    """The reply to a read: the one that was prefetched, or else what `fetch` gets."""
    replies = _replies.get()
    return replies.reply_to(request, fetch) if replies else fetch()


def _current() -> _Replies | None:
    replies = _replies.get()
    return replies if replies and replies.is_current else None


def _prefetch(read: Read) -> None:
    _is_prefetching.set(True)
    if isinstance(found := read(), Iterator):
        deque(found, maxlen=0)
