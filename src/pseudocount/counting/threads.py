"""Running kernels on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pseudocount.concurrency import one_blas_thread
from pseudocount.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """``PSEUDOCOUNT_THREADS``, or else the cores that this process may use.

    Those respect a container's quota, and the share that joblib or Dask gives each of its workers.
    """
    if setting := os.environ.get("PSEUDOCOUNT_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"PSEUDOCOUNT_THREADS must be 1 or more, not {setting!r}.")
        return int(setting)
    from joblib import cpu_count

    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(min(cpu_count(), (int(share) if share.isdecimal() else 0) or cpu_count()))


def in_threads(work: Callable[[T], R], items: Iterable[T], ahead: int = 0) -> Iterator[R]:
    """``map(work, items)`` on all cores, reading only a few items `ahead`.

    The threads last for one call, so there are none for a fork to inherit.
    """
    items = iter(items)
    first = list(islice(items, 2))
    items = chain(first, items)
    if len(first) < 2 or (threads := thread_count()) == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        with one_blas_thread():
            futures = (pool.submit(work, item) for item in items)
            running = deque(islice(futures, ahead or 4 * threads))
            while running:
                yield running.popleft().result()
                running.extend(islice(futures, 1))
    finally:
        pool.shutdown(cancel_futures=True)


def pieces(sizes: NDArray[Any], budget: int) -> list[slice]:
    """Cut items into runs whose sizes add up to about `budget`. A large item ends its run."""
    if len(sizes) <= 1:
        return [slice(0, len(sizes))]
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // budget)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(sizes)])]
