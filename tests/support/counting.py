"""Count work over and over while something breaks. A count may fail, but not lie."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .kubectl import eventually


@contextmanager
def counting(cluster, counts, **connection):
    """`counts` has each module's options, and a test of its result. Yields the tally, which is whole at the end.

    It goes on until the block has ended and each count has worked again.
    """
    is_over, tally = threading.Event(), Counter()

    def count(module):
        options, is_right = counts[module]
        result = cluster.ansible.module(module, **connection, **options)
        assert not result.get("drained")
        has_failed = result.get("failed") and "remaining_count" not in result
        assert has_failed or is_right(result), str(result)[:2000]
        tally["failed" if has_failed else "right"] += 1
        return not has_failed

    def keep_counting():
        while not is_over.is_set():
            for module in counts:
                count(module)
        for module in counts:
            eventually(lambda module=module: count(module), seconds=300)

    with ThreadPoolExecutor() as pool:
        counter = pool.submit(keep_counting)
        try:
            yield tally
        finally:
            is_over.set()
        counter.result()
