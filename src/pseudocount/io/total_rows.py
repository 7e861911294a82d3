"""Applying the test for totals to a stream of batches.

Labels are slow to search, so in a long table only the ends are, unless they show signs of totals.
The result is the same however the table is cut, and rows never change their order.

A total that stands only in the middle is refused if it is the largest row of its batch, and so are
subtotals in a table too long to hold. A file that may have totals is not split among workers, and a
Dask frame is tested as one table. In a typed table of over `SEARCHED_ROWS`, only the named columns
are searched.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import noted
from pseudocount.io.batch import Batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.spelling import spelled
from pseudocount.io.total_labels import LONGEST_LABEL, Word, coded
from pseudocount.io.totals import Amounts, Ledger, Verdict, find_totals, report

END_ROWS = 1000
"""This many rows are searched at each end of a table."""
HELD_ROWS = 500_000
"""If its first rows show signs of totals, a table of up to this many rows is searched whole."""

Columns = Mapping[str, bool]
"""The columns that add up, and whether each is a count."""


def data_rows(batches: Iterator[Batch], wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """One table's batches, less its rows of totals."""
    stream: Iterator[Batch] = filter(len, batches)
    if wanted.browses:
        stream = (
            replace(each, browsed=frozenset(filter(wanted.only_browses, each.columns)))
            for each in stream
        )
    amounts = wanted.amounts
    if not amounts or options.all_rows or not (held := _take(stream, END_ROWS + 1)):
        yield from stream
    elif _size(held) > END_ROWS and not _shows_signs(_ledger(held, amounts, 0, END_ROWS)):
        yield from _search_the_end(chain(held, stream), amounts, options)
    else:
        held += _take(stream, HELD_ROWS + 1 - _size(held))
        left_out, doubtful = verdict = find_totals(table := _ledger(held, amounts, 0, HELD_ROWS))
        if _size(held) <= HELD_ROWS:
            yield from _apply(table, verdict, held, 0, options)
            return
        # Subtotals go all together or not at all, and the rest of them are not in sight.
        on_top = np.logical_and.accumulate(left_out)
        kept = _apply(table, Verdict(on_top, doubtful | (left_out & ~on_top)), held, 0, options)
        yield from _search_the_end(chain(kept, stream), amounts, options)


def has_plain_ends(first: Iterable[Batch], last: Iterable[Batch], amounts: Columns) -> bool:
    """Whether a table that starts and ends with these batches can be counted in parts."""
    start, end = _take(iter(first), END_ROWS + 1), list(last)
    if _size(start) <= END_ROWS or _size(end) < END_ROWS:
        return False
    ends = (start, 0), (end, _size(end) - END_ROWS)
    return not any(_shows_signs(_ledger(rows, amounts, at, at + END_ROWS)) for rows, at in ends)


def refusing_totals(
    batches: Iterable[Batch], amounts: Columns, options: ReadOptions
) -> Iterator[Batch]:
    """The middle of a long table. A batch's largest row is in doubt if it has a word for a total.

    It must be 20 times the average row, and a quarter of those above it, as the larger of two arms'
    totals is.
    """
    for batch in batches:
        if amounts and not options.all_rows:
            column = _amounts(batch, amounts)[-1]
            row = int(np.argmax(column == np.fmax.reduce(column)))
            if column[row] > max(1, 20 * _sum(column) / len(column), _sum(column[:row]) / 4):
                table = _ledger([batch], amounts, start := max(row - 1, 0), row + 2)
                doubtful = (table.word >= Word.NAMED_TOTAL) & table.only(row - start)
                _apply(table, Verdict(np.zeros_like(doubtful), doubtful), [batch], start, options)
        yield batch


def _search_the_end(
    batches: Iterable[Batch], amounts: Columns, options: ReadOptions
) -> Iterator[Batch]:
    """Pass the batches on, and test the last rows against the sums of all before them."""
    held: deque[Batch] = deque()
    sums, passed, waiting = np.zeros(len(amounts)), 0, 0
    for batch in batches:
        held.append(batch)
        waiting += len(batch)
        while waiting - len(held[0]) >= END_ROWS:
            oldest = held.popleft()
            sums += [_sum(column) for column in _amounts(oldest, amounts)]
            passed, waiting = passed + len(oldest), waiting - len(oldest)
            yield from refusing_totals([oldest], amounts, options)
    start = max(waiting - END_ROWS, 0)
    end = _ledger(held, amounts, start, waiting)
    if not _shows_signs(end):
        yield from refusing_totals(held, amounts, options)
        return
    sums += [_sum(column[:start]) for column in _amounts(held[0], amounts)]
    table = replace(
        end,
        labels=np.insert(end.labels, 0, end.labels.max() + 1, axis=0),
        words=np.insert(end.words, 0, Word.NONE, axis=0),
        amounts=np.vstack([sums, end.amounts]),
        weights=np.r_[passed + start, end.weights],
    )
    left_out, doubtful = find_totals(table)
    yield from _apply(end, Verdict(left_out[1:], doubtful[1:]), held, start, options)


def _shows_signs(end: Ledger) -> bool:
    """Whether one end of a table has totals, or a mark with a row twice as large as any other."""
    sizes = np.abs(end.known).sum(axis=1)
    marks = (rows for _, rows in end.marks())
    dwarfs = any(sizes[rows].max() > 2 * sizes[~rows].max(initial=1) for rows in marks)
    return dwarfs or bool(np.any(find_totals(end)))


def _apply(
    table: Ledger, verdict: Verdict, batches: Sequence[Batch], start: int, options: ReadOptions
) -> list[Batch]:
    """The batches without their totals. The table's first row is their row `start`."""
    left_out, doubtful = verdict
    if not np.any(verdict):
        return list(batches)
    if options.where and doubtful.any() and not np.all(doubtful | left_out):
        from pseudocount.io.sql import Condition

        with noted([]):  # the condition will be met again
            holds = Condition(options.where, date_format=options.date_format).holds
            chosen = np.concatenate(list(map(holds, batches)))[start:][: len(left_out)] & ~left_out
        # Totals do no harm if they are not chosen, or if nothing else is.
        verdict = Verdict(left_out, doubtful & chosen & np.any(chosen & ~doubtful))
    rows = np.concatenate([batch.rows for batch in batches])
    report(table, verdict, lambda at: f"row {rows[start + at]}", batches[0].source)
    keep = np.ones(len(rows), np.bool_)
    keep[start + np.flatnonzero(left_out)] = False
    masks = np.split(keep, np.cumsum([len(batch) for batch in batches])[:-1])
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
    labels, numbers, named = [], [], []
    for batch in batches:
        if start < len(batch) and stop > 0:
            rows, unlabelling = slice(max(start, 0), stop), {*amounts, *batch.browsed}
            named = [column for name, column in batch.columns.items() if name not in unlabelling]
            columns = [*named, *(batch.everything() if batch.everything else [])]
            labels.append([_as_text(column[rows]) for column in columns or [pa.array(batch.rows)]])
            numbers.append([column[rows] for column in _amounts(batch, amounts)])
        start, stop = start - len(batch), stop - len(batch)
    # Only some partitions of a frame may be small enough to offer their other columns.
    texts = [pa.concat_arrays(pieces) for pieces in zip(*labels, strict=False)]
    values, is_count = np.hstack(numbers).T, np.array(list(amounts.values()))
    return Ledger(*coded(texts), len(named), values, is_count, np.ones(len(values), np.int64))


def _as_text(column: pa.Array) -> pa.Array:
    with suppress(pa.ArrowException, UnicodeError, OverflowError):
        text = column if pa.types.is_primitive(column.type) else spelled(column)
        text = arrow.utf8_slice_codeunits(text.cast(pa.large_string()), 0, LONGEST_LABEL)
        return arrow.utf8_trim_whitespace(text).fill_null("")
    return pa.array(["?"] * len(column), pa.large_string())
