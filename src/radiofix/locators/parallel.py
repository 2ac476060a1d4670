"""Sharing work out among threads.

BLAS would spread each product over the cores by itself, but leave all the work between products to one.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from radiofix.core.arrays import blocks

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

# Starting threads takes about as long as this many multiply-adds.
_WORTH_THREADS = 50_000_000
# The BLAS thread count belongs to the whole process, so only one caller at a time may lower it.
_sharing = threading.Lock()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def share_jobs(work: Callable[[_Job], _Result], jobs: Sequence[_Job], *, most_threads: int) -> list[_Result]:
    """Return `work` of each job, in order, on as many threads as BLAS is allowed."""
    if min(most_threads, len(jobs)) < 2:
        return [work(job) for job in jobs]
    with _own_threads() as allowed, ThreadPoolExecutor(min(allowed, most_threads)) as pool:
        # An error or Ctrl-C cancels the jobs that have not begun.
        return list(pool.map(work, jobs) if allowed > 1 else map(work, jobs))


def share_rows(work: Callable[[slice], _Result], n_rows: int, row_cost: int) -> list[_Result]:
    """Call `work` on runs of rows that cover `n_rows`, on as many threads as BLAS is allowed.

    `row_cost` is roughly the multiply-adds that one row takes.
    """
    if n_rows * row_cost < _WORTH_THREADS:
        return [work(slice(0, n_rows))]
    with _own_threads() as allowed:
        threads = min(allowed, 2 * n_rows * row_cost // _WORTH_THREADS)
        first, *others = blocks(n_rows, 1, -(-n_rows // threads))
        with ThreadPoolExecutor(threads) as pool:
            later = pool.map(work, others)
            return [work(first), *later]


@contextmanager
def _own_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many it had; or yield 1 if another caller has taken them."""
    if not _sharing.acquire(blocking=False):
        yield 1
        return
    try:
        allowed = min((library["num_threads"] for library in _blas().info()), default=1)
        with _blas().limit(limits=1):
            yield allowed
    finally:
        _sharing.release()
