"""The table of assignments, brought down to a row a user."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.experiments.logs.columns import ids_of, timed_batches
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Assignments:
    """Each user's earliest row. The arms are in the order in which the table first has them."""

    ids: pa.Array
    starts: Ints
    in_two_arms: Mask
    labels: dict[str, pa.DictionaryArray]
    """By column: the arms, and any others that were asked for."""
    covariates: dict[str, Floats]
    rows: int
    blank_rows: int
    """Those with no user, arm or time."""


def read_assignments(
    source: Source, wanted: Wanted, *, unit: str, by: str, at: str, adjust: Sequence[str]
) -> Assignments:
    """The columns that are wanted for `by`, `within` and `over` are read as labels."""
    labelled = [name for name, role in wanted.required.items() if role in ("by", "within", "over")]
    parts = []
    for batch, times in timed_batches(source, wanted, at):
        columns = {"id": ids_of(batch, unit), "start": times}
        for name in labelled:
            columns[f"label {name}"] = batch.labels(name).cast(pa.string())
        for name in adjust:
            columns[f"covariate {name}"] = pa.array(cells.numbers_or_outcomes(batch, name))
        parts.append(pa.table(columns))
    if len({part["id"].type for part in parts}) > 1:
        parts = [part.set_column(0, "id", part["id"].cast(pa.string())) for part in parts]
    if not sum(map(len, parts)):
        raise cells.no_rows(0, wanted)
    whole = pa.concat_tables(parts).combine_chunks()
    needed = [arrow.field(name).is_valid() for name in ("id", "start", f"label {by}")]
    table = whole.filter(needed[0] & needed[1] & needed[2])
    if not len(table):
        raise cells.no_rows(len(whole), Wanted(dict.fromkeys([unit, by, at], "")))

    def column(name: str) -> pa.Array:
        return table[name].combine_chunks()

    codes = {name: column(f"label {name}").dictionary_encode() for name in labelled}
    starts, arm = np.asarray(column("start")), np.asarray(codes[by].indices)
    first, in_two_arms = _earliest(
        np.asarray(column("id").dictionary_encode().indices), starts, arm
    )
    order = np.argsort(arm[first], kind="stable")
    first = first[order]
    return Assignments(
        column("id").take(first),
        starts[first],
        in_two_arms[order],
        {name: each.take(first) for name, each in codes.items()},
        {name: np.asarray(column(f"covariate {name}"))[first] for name in adjust},
        rows=len(whole),
        blank_rows=len(whole) - len(table),
    )


def _earliest(user: Ints, starts: Ints, arm: Ints) -> tuple[Ints, Mask]:
    """Each user's earliest row, or the first of a tie; and whether another row has another arm."""
    users = user.max() + 1
    earliest = np.full(users, starts.max())
    np.minimum.at(earliest, user, starts)
    tied = np.flatnonzero(starts == earliest[user])
    first = np.full(users, len(user))
    np.minimum.at(first, user[tied], tied)
    return first, np.bincount(user[arm != arm[first][user]], minlength=users) > 0
