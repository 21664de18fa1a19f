"""Let the API server prepare the next page of a list while this one is worked through."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from .._base.objects import JSON
from .cluster import PAGE_SIZE


def read_ahead(objects: Iterator[JSON]) -> Iterator[JSON]:
    """The same objects, and the same errors. At most two pages are in memory."""

    def next_page() -> list[JSON]:
        return [*islice(objects, PAGE_SIZE)]

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next_page)
        while page := coming.result():
            coming = pool.submit(next_page)
            yield from page
