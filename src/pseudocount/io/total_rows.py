"""Applying the test for totals to a stream of batches.

Which rows are searched depends only on their place in the table, so the result is the same however
the table is cut. Rows never change their order.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.io.batch import Batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.spelling import spelled
from pseudocount.io.total_labels import LONGEST_LABEL, Says
from pseudocount.io.totals import Amounts, Ledger, Verdict, find_totals, note_totals

END_ROWS = 1000
"""This many rows are searched at each end of a table."""
HELD_ROWS = 500_000
"""If its first rows show signs of totals, a table of up to this many rows is searched whole."""
_DWARFS = 20
"""A total in the middle of a long table is at least this many times the average row."""
_SHARE = 0.25
"""It is at least this share of the rows above it, as the larger total of two arms is."""

_PLAIN = pa.scalar("x", pa.large_string())
"""Stands for a label that is not known."""

Columns = Mapping[str, bool]
"""The columns that add up, and whether each is a count."""


def data_rows(batches: Iterator[Batch], wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    filled: Iterator[Batch] = filter(len, batches)
    if wanted.browses:
        filled = (
            replace(each, browsed=frozenset(filter(wanted.only_browses, each.columns)))
            for each in filled
        )
    return (
        without_totals(filled, wanted.amounts)
        if wanted.amounts and not options.all_rows
        else filled
    )


def without_totals(batches: Iterable[Batch], amounts: Columns) -> Iterator[Batch]:
    """One table's batches, less its rows of totals."""
    stream = iter(batches)
    held = _take(stream, END_ROWS + 1)
    if not held:
        return
    if _size(held) > END_ROWS and not _shows_signs(_ledger(held, amounts, 0, END_ROWS)):
        yield from _search_the_end(chain(held, stream), amounts, first=END_ROWS)
        return
    held += _take(stream, HELD_ROWS + 1 - _size(held))
    table = _ledger(held, amounts, 0, HELD_ROWS)
    verdict = find_totals(table)
    if _size(held) <= HELD_ROWS:
        yield from _apply(verdict, table, held, 0)
        return
    # Subtotals go all together or not at all, and the rest of them are not in sight.
    at_the_top = np.logical_and.accumulate(verdict.left_out)
    verdict = Verdict(at_the_top, verdict.doubtful | (verdict.left_out & ~at_the_top))
    kept = _apply(verdict, table, held, 0)
    yield from _search_the_end(chain(kept, stream), amounts, first=HELD_ROWS - at_the_top.sum())


def has_plain_ends(first: Iterable[Batch], last: Iterable[Batch], amounts: Columns) -> bool:
    """Whether `without_totals` would pass a table that starts and ends with these batches.

    If so, its parts can be counted apart. `last` must run to the end of the table.
    """
    start, end = _take(iter(first), END_ROWS + 1), list(last)
    if _size(start) <= END_ROWS or _size(end) < END_ROWS:
        return False
    ends = (
        _ledger(start, amounts, 0, END_ROWS),
        _ledger(end, amounts, _size(end) - END_ROWS, _size(end)),
    )
    return not any(map(_shows_signs, ends))


def noting_totals(batches: Iterable[Batch], amounts: Columns) -> Iterator[Batch]:
    """Pass on the batches of a part of a table whose ends are plain."""
    for batch in batches:
        _note_a_total_in_the_middle(batch, amounts)
        yield batch


def _note_a_total_in_the_middle(batch: Batch, amounts: Columns, start: int = 0) -> None:
    """Name a batch's largest row from `start` on, if it dwarfs those above and says "Total".

    Labels are slow to search, so the numbers must first single out a row.
    """
    if not amounts or start >= len(batch):
        return
    name, whole = list(amounts.items())[-1]
    column = batch.numbers_and_others(name, counts=whole)[0][start:]
    largest = np.fmax.reduce(column)
    if not largest > 1:
        return
    row = int(np.argmax(column == largest))
    if largest < _DWARFS * _sum(column) / len(column) or largest < _SHARE * _sum(column[:row]):
        return
    table = _ledger([batch], amounts, start + row, start + row + 1)
    if table.strongest[0] in (Says.TOTAL, Says.NAMED_TOTAL, Says.ALL):
        doubt = Verdict(left_out=np.array([False]), doubtful=np.array([True]))
        note_totals(table, doubt, lambda _: (batch.source, f"row {batch.rows[start + row]}"))


def _search_the_end(batches: Iterable[Batch], amounts: Columns, first: int) -> Iterator[Batch]:
    """Pass the batches on, and test the last rows against the sums of all before them.

    The `first` rows have been searched already, and are not named in a note again.
    """
    held: deque[Batch] = deque()
    sums, passed, waiting = np.zeros(len(amounts)), 0, 0
    for batch in batches:
        held.append(batch)
        waiting += len(batch)
        while waiting - len(held[0]) >= END_ROWS:
            oldest = held.popleft()
            _note_a_total_in_the_middle(oldest, amounts, max(first - passed, 0))
            sums += [_sum(column) for column in _amounts(oldest, amounts)]
            passed, waiting = passed + len(oldest), waiting - len(oldest)
            yield oldest
    start = max(waiting - END_ROWS, 0)
    end = _ledger(held, amounts, start, waiting)
    if not _shows_signs(end):
        _note_a_total_in_the_middle(held[0], amounts, max(first - passed, 0))
        yield from held
        return
    sums += [_sum(column[:start]) for column in _amounts(held[0], amounts)]
    table = replace(
        end,
        labels=[pa.concat_arrays([pa.repeat(_PLAIN, 1), column]) for column in end.labels],
        amounts=np.vstack([sums, end.amounts]),
        weights=np.r_[passed + start, end.weights],
    )
    verdict = find_totals(table)
    verdict.doubtful[: max(first - passed - start, 0) + 1] = False
    yield from _apply(verdict, table, held, start - 1)


def _shows_signs(rows: Ledger) -> bool:
    """Whether these rows from one end of a table give cause to look at the rest."""
    if find_totals(rows):
        return True
    # The totals of a long table dwarf the rows that have a plain label in the same column.
    sizes = np.abs(rows.known).sum(axis=1)
    return any(
        0 < marked.sum() < len(rows) and sizes[marked].max() > 2 * max(sizes[~marked].max(), 1)
        for marked in rows.says.T > 0
    )


def _apply(verdict: Verdict, table: Ledger, batches: Sequence[Batch], start: int) -> list[Batch]:
    """The batches without their totals. The table's first row is their row `start`."""
    if not verdict:
        return list(batches)
    numbers = np.concatenate([batch.rows for batch in batches])
    ends = np.cumsum([len(batch) for batch in batches])

    def where(row: int) -> tuple[str, str]:
        batch = batches[int(np.searchsorted(ends, start + row, "right"))]
        return batch.source, f"row {numbers[start + row]}"

    note_totals(table, verdict, where)
    keep = np.ones(len(numbers), np.bool_)
    keep[start + np.flatnonzero(verdict.left_out)] = False
    masks = np.split(keep, ends[:-1])
    return [batch.filter(mask) for batch, mask in zip(batches, masks, strict=True) if mask.any()]


def _take(stream: Iterator[Batch], rows: int) -> list[Batch]:
    """Whole batches, until they have this many rows or the table ends."""
    taken = []
    while rows > 0 and (batch := next(stream, None)) is not None:
        taken.append(batch)
        rows -= len(batch)
    return taken


def _size(batches: Iterable[Batch]) -> int:
    return sum(map(len, batches))


def _amounts(batch: Batch, amounts: Columns) -> list[Amounts]:
    return [batch.numbers_and_others(name, counts=whole)[0] for name, whole in amounts.items()]


def _sum(column: Amounts) -> float:
    with np.errstate(all="ignore"):
        total = column.sum()
        return float(total if np.isfinite(total) else column[np.isfinite(column)].sum())


def _ledger(batches: Iterable[Batch], amounts: Columns, start: int, stop: int) -> Ledger:
    """Rows `start` to `stop` of these batches."""
    labels, numbers, grouping = [], [], 0
    for batch in batches:
        rows = slice(max(start, 0), max(stop, 0))
        start, stop = start - len(batch), stop - len(batch)
        if len(batch.rows[rows]):
            unlabelling = {*amounts, *batch.browsed}
            named = [column for name, column in batch.columns.items() if name not in unlabelling]
            others = batch.everything() if batch.everything else []
            labels.append([_as_labels(column[rows]) for column in (*named, *others)])
            numbers.append(np.transpose([column[rows] for column in _amounts(batch, amounts)]))
            grouping = len(named)
    # Only some partitions of a frame may be small enough to offer their other columns.
    columns = [pa.concat_arrays(pieces) for pieces in zip(*labels, strict=False)]
    values = np.concatenate(numbers)
    is_count = np.array(list(amounts.values()))
    return Ledger(columns, grouping, values, is_count, np.ones(len(values), np.int64))


def _as_labels(column: pa.Array) -> pa.Array:
    with suppress(pa.ArrowException, UnicodeError, OverflowError):
        text = arrow.utf8_slice_codeunits(spelled(column), 0, LONGEST_LABEL)
        return arrow.utf8_trim_whitespace(text).cast(pa.large_string()).fill_null("")
    return pa.repeat(_PLAIN, len(column))
