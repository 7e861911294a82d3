"""Counts that are carried from one run to the next in a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.analysis.columns import Columns, Kind
from pseudocount.analysis.totals import Totals
from pseudocount.errors import InputError, ModelFileError
from pseudocount.files import container
from pseudocount.files.atomic import StrPath, locked
from pseudocount.models.moments import Moments

KIND = "rates-state"


@contextmanager
def carried(
    path: StrPath | None, new: Totals, columns: Columns, decay: float | None
) -> Iterator[Totals]:
    """The file's counts, times `decay`, plus the new ones. They are saved if the block succeeds.

    A run that fails can therefore be repeated without counting its rows twice.
    """
    if path is None:
        if decay is not None:
            raise InputError("--decay fades the counts saved in a --state file. Name one.")
        yield new
        return
    decay = 1.0 if decay is None else decay
    if not 0 <= decay <= 1:
        raise InputError(f"--decay is the share of the old counts to keep, 0 to 1, not {decay:g}.")
    with locked(path):
        total = _load(path, columns).decayed(decay) + new if Path(path).exists() else new
        yield total
        _save(path, total, columns)


def _layout(columns: Columns) -> dict[str, Any]:
    """What must agree between runs. Columns may be renamed, since exports vary."""
    return {
        "data": str(columns.kind),
        "grouped": columns.by is not None,
        "prior_by": columns.prior_by is not None,
    }


def _save(path: StrPath, totals: Totals, columns: Columns) -> None:
    arrays: container.Arrays = {"hits": totals.hits, "size": totals.size}
    for number, key in enumerate(totals.keys):
        arrays |= container.pack_strings(f"key{number}", key.to_pylist())
    if totals.moments is not None:
        arrays |= totals.moments.arrays()
    container.save(path, KIND, {"layout": _layout(columns), "columns": columns.given}, arrays)


def _load(path: StrPath, columns: Columns) -> Totals:
    with container.opened(path) as saved:
        if saved.kind != KIND:
            raise ModelFileError(f"{path} holds a {saved.kind} model, not counts from --state.")
        if saved.header["layout"] != _layout(columns):
            used = saved.header["columns"].items()
            flags = " ".join(f"--{role.replace('_', '-')} {name}" for role, name in used)
            raise ModelFileError(
                f"{path} was counted with {flags}. Use the same flags, or another --state file."
            )
        keys = tuple(
            pa.array(saved.strings(f"key{number}"), pa.large_string())
            for number in range(2 if columns.category else 1)
        )
        hits, size = (saved.array(name, np.float64, len(keys[0])) for name in ("hits", "size"))
        most = np.where(size > 0, np.inf, 0) if columns.kind is Kind.EVENTS else size
        possible = np.isfinite(hits + size) & (size >= 0) & (hits >= 0) & (hits <= most)
        container.require(possible.all() and len(keys[-1]) == len(hits), "impossible counts")
        moments = Moments.from_saved(saved, len(hits)) if columns.prior_by else None
        return Totals(keys, hits, size, moments)
