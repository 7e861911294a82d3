"""Counting partitions of the data, here or on a Dask cluster.

Stats add, so a worker counts its own partition and the results merge in a tree. Dask is imported
only when there is a scheduler or a Dask data frame.
"""

import functools
import operator
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from pseudocount.errors import InputError, PseudocountWarning, require_extra, warn

T = TypeVar("T")
S = TypeVar("S")

_FAN_IN = 4
_CONNECT_SECONDS = 10


def sum_over_files(count: Callable[[str], T], paths: Sequence[str], scheduler: str) -> T:
    """``count(path)`` for each file, on the cluster, added up in the order of the files."""
    with _connected(scheduler) as client:
        import dask

        parts = [dask.delayed(_noting)(count, path) for path in paths]
        return _noted(client.compute(_tree(parts)).result())  # type: ignore[no-any-return]


def map_over_files(
    work: Callable[[S, str], T], shared: S, paths: Sequence[str], scheduler: str
) -> Iterator[T]:
    """``work(shared, path)`` for each file, on the cluster, in order and only a few ahead."""
    with _connected(scheduler) as client:
        import dask

        # As a task, unlike scattered data, `shared` survives the death of the worker that has it.
        held = client.compute(dask.delayed(lambda: shared)())
        futures = (client.submit(_noting, work, held, path, pure=False) for path in paths)
        running = list(islice(futures, 2 * max(sum(client.nthreads().values()), 1)))
        while running:
            yield _noted(running.pop(0).result())
            running += islice(futures, 1)


def is_dask(frame: Any) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(frame)


def sum_over_partitions(count: Callable[..., T], *frames: Any) -> T:
    """``count(number, *partitions)`` over Dask collections that are partitioned alike, added up."""
    import dask

    if len({frame.npartitions for frame in frames}) > 1:
        raise InputError("The Dask collections must have the same partitions.")
    partitions = zip(*(frame.to_delayed() for frame in frames), strict=True)
    parts = [dask.delayed(count)(number, *each) for number, each in enumerate(partitions)]
    return _tree(parts, _add).compute()  # type: ignore[no-any-return]


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    require_extra("dask", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Check `scheduler=`."
        ) from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            warn(f"The scheduler at {scheduler} has no workers yet; waiting for one.")
        try:
            yield client
        except KilledWorker as error:
            raise InputError(
                "Several workers died on one file. Give them more memory, or split the file."
            ) from error


Noted = tuple[Any, list[str]]
"""A worker's result, and the warnings that its user should see."""


def _noting(work: Callable[..., Any], *arguments: Any) -> Noted:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PseudocountWarning)
        result = work(*arguments)
    notes = (each.message for each in caught)
    return result, [n.unspelled for n in notes if isinstance(n, PseudocountWarning)]


def _noted(outcome: Noted) -> Any:
    result, notes = outcome
    for note in notes:
        warn(note)
    return result


def _add(*parts: Any) -> Any:
    return functools.reduce(operator.add, parts)


def _add_noted(*parts: Noted) -> Noted:
    return _add(*(result for result, _ in parts)), _add(*(notes for _, notes in parts))


def _tree(parts: list[Any], add: Callable[..., Any] = _add_noted) -> Any:
    import dask

    while len(parts) > 1:
        parts = [
            dask.delayed(add)(*parts[start : start + _FAN_IN])
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0]
