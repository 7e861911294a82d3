"""Counting parts of the data on a Dask cluster, or under whichever Dask scheduler is current.

Stats add, so a worker counts its own part and the results merge in a tree. Dask is imported only
when there is a scheduler or a Dask data frame.
"""

import functools
import operator
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from pseudocount import __version__
from pseudocount.errors import InputError, noted, require_extra, warn

T = TypeVar("T")
Noted = tuple[Any, list[str]]
"""A worker's result, and the warnings that its user should see."""

_FAN_IN = 4
"""How many partial results one task adds together."""
_CONNECT_SECONDS = 10
"""How long to wait for the scheduler."""
_LABELS = "labels for pseudocount"


@dataclass(frozen=True)
class Workers:
    client: Any

    @property
    def count(self) -> int:
        return int(sum(self.client.nthreads().values()))

    def sum(self, count: Callable[[Any], T], parts: Sequence[Any]) -> T:
        """``count(part)`` for each part, added up in their order."""
        import dask

        tasks = [
            dask.delayed(_with_warnings_kept)(__version__, functools.partial(count, p))
            for p in parts
        ]
        return _with_warnings_raised(self.client.compute(_tree(tasks)).result())  # type: ignore[no-any-return]

    def map(self, work: Callable[[Any], T], parts: Sequence[Any]) -> Iterator[T]:
        """``work(part)`` for each part, in order and only a few ahead."""
        import dask

        # As a task, unlike scattered data, `work` survives the death of the worker that has it.
        held = self.client.compute(dask.delayed(lambda: work)())
        futures = (
            self.client.submit(_with_warnings_kept, __version__, held, p, pure=False) for p in parts
        )
        running = list(islice(futures, 2 * max(self.count, 1)))
        while running:
            yield _with_warnings_raised(running.pop(0).result())
            running += islice(futures, 1)


@contextmanager
def connected(scheduler: str) -> Iterator[Workers]:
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
            client.wait_for_workers(1)
        _check_versions(client)
        try:
            yield Workers(client)
        except KilledWorker as error:
            raise InputError(
                "Several workers died on one file. Give them more memory, or split the file."
            ) from error


def is_dask(frame: Any) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(frame)


def check_current_workers() -> None:
    """Refuse workers of another version, if Dask's current scheduler is a cluster."""
    from dask.base import get_scheduler

    if hasattr(client := getattr(get_scheduler(), "__self__", None), "run"):
        _check_versions(client)


def sum_over_partitions(count: Callable[..., T], *frames: Any) -> T:
    """``count(number, *partitions)`` over X, or over X and y, added up."""
    import dask

    check_current_workers()
    if len({frame.npartitions for frame in frames}) > 1:
        raise InputError("The Dask collections must have the same partitions.")
    if len(frames) == 2 and all(hasattr(frame, "map_partitions") for frame in frames):
        # Each by itself would be shuffled or fused in its own way, and its rows would part company.
        import dask.dataframe as dd

        meta = _with_label_column(*(frame._meta for frame in frames))
        both = dd.map_partitions(
            _with_label_column, *frames, meta=meta, align_dataframes=False, enforce_metadata=False
        )
        count, frames = functools.partial(_count_labelled, count, frames[0].ndim), (both,)
    partitions = zip(*(frame.to_delayed() for frame in frames), strict=True)
    task = dask.delayed(_with_warnings_kept)
    tasks = [task(__version__, count, number, *each) for number, each in enumerate(partitions)]
    return _with_warnings_raised(_tree(tasks).compute())  # type: ignore[no-any-return]


def _with_label_column(X: Any, y: Any) -> Any:
    if len(X) != len(y) or (not X.index.equals(y.index) and set(X.index) == set(y.index)):
        raise InputError("The partitions of X and y hold different rows. Take both from one frame.")
    labels = y.squeeze(axis=1) if y.ndim == 2 else y
    return (X.to_frame() if X.ndim == 1 else X).assign(**{_LABELS: labels.array})


def _count_labelled(count: Callable[..., T], dimensions: int, number: int, both: Any) -> T:
    X = both.drop(columns=_LABELS)
    return count(number, X.iloc[:, 0] if dimensions == 1 else X, both[_LABELS])


def _check_versions(client: Any) -> None:
    def versions() -> list[str]:
        """Sent whole, since another release may not have this module."""
        import importlib
        import importlib.metadata

        try:
            module = importlib.import_module("pseudocount")
            installed = importlib.metadata.version("pseudocount")
        except ImportError:
            return ["not installed"]
        return [vars(module).get("__version__", installed), installed]

    ours = versions()
    for address, theirs in sorted(client.run(versions).items()):
        for own, other in zip(ours, theirs, strict=False):
            _require_version(own, other, f"The worker at {address}")


def _require_version(ours: str, theirs: str, worker: str) -> None:
    if theirs != ours:
        raise InputError(
            f"{worker} has another version of pseudocount ({theirs}) than this one ({ours}), and "
            "might count differently. Install the same on every machine."
        )


def _with_warnings_kept(version: str, work: Callable[..., Any], *arguments: Any) -> Noted:
    _require_version(version, __version__, "A worker that joined late")
    with noted([]) as notes:
        return work(*arguments), notes


def _with_warnings_raised(outcome: Noted) -> Any:
    result, notes = outcome
    for note in dict.fromkeys(notes):  # each part of a file may have said the same
        warn(note)
    return result


def _add(*parts: Noted) -> Noted:
    results, notes = (functools.reduce(operator.add, each) for each in zip(*parts, strict=True))
    return results, notes


def _tree(parts: list[Any]) -> Any:
    import dask

    while len(parts) > 1:
        parts = [
            dask.delayed(_add)(*parts[start : start + _FAN_IN])
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0]
