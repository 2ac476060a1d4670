"""Sharing rows out among threads.

BLAS would spread each product over the cores by itself, but leave all the work between products to one.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from radiofix.core.arrays import blocks

_Result = TypeVar("_Result")

# Starting threads takes about as long as this many multiply-adds.
_WORTH_THREADS = 50_000_000
# The BLAS thread count belongs to the whole process, so only one caller at a time may lower it.
_sharing = threading.Lock()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def share_rows(work: Callable[[slice], _Result], n_rows: int, row_cost: int) -> list[_Result]:
    """Call `work` on runs of rows that cover `n_rows`, on as many threads as BLAS is allowed.

    `row_cost` is roughly the multiply-adds that one row takes.
    """
    if n_rows * row_cost < _WORTH_THREADS or not _sharing.acquire(blocking=False):
        return [work(slice(0, n_rows))]
    try:
        allowed = min((library["num_threads"] for library in _blas().info()), default=1)
        threads = max(1, min(allowed, 2 * n_rows * row_cost // _WORTH_THREADS))
        first, *others = blocks(n_rows, 1, -(-n_rows // threads))
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            later = pool.map(work, others)
            return [work(first), *later]
    finally:
        _sharing.release()
