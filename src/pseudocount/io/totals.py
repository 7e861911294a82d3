"""Which rows of a table are totals.

A *mark* is one kind of word, such as ``Total`` or a blank, in one column. Marked rows are left out
if each level of them adds up to the rest of the table, and each row to its own block, in every
column that is used. So is a ``Total`` at the top or bottom that exceeds all the rest, as above a
top ten, and an ``Average`` that is right and stands beside a total. A row of one trial is never a
total. Rows that look like totals, by word or by sum, and fail these tests are in doubt, and their
table is refused.

Two things cannot be told from the table. An arm named ``all`` that is exactly the sum of the others
is taken for a total, as is a company named ``Total`` at an end that is as large as all the rest.
And a row with no word for a total is taken for data if it sums only two others, or if it is one
count under 100, since that happens by chance.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.concurrency import cached_property
from pseudocount.errors import InputError, warn
from pseudocount.formats import counted
from pseudocount.io.total_labels import Word

KEEP = "To keep every row, pass `all_rows=True`."

Amounts = NDArray[np.float64]
Mask = NDArray[np.bool_]

_MULTIPLES = np.arange(1, 16)[:, None]
"""A CUBE of four columns has fifteen levels of totals."""
_FEWEST_PARTS = 3
"""One of three like rows exceeds the other two together one time in six, which is no evidence."""
_FEWEST_SUMS = 4
"""How many sums must match without the word ``Total``: two subtotals in two columns, say."""
_LEAST_OF_SUM = 0.75
"""A judgement of how far "All shops" falls short of the shops' sum if it counts each user once."""
_ODDS_OF_BLOCKS = 1000
"""Chosen so that a table of small counts is seldom refused by chance."""


@dataclass(frozen=True)
class Ledger:
    """A table's labels and numbers. Each array has a row for each of the table's."""

    texts: pa.Array
    labels: NDArray[np.int32]
    """Places in `texts`. The first `named` columns are those that the user named."""
    words: NDArray[np.int8]
    named: int
    amounts: Amounts
    """NaN for a missing cell."""
    is_count: Mask
    """Which columns of `amounts` are counts. The others may hold rates, which don't add up."""
    weights: NDArray[np.int64]
    """How many rows each stands for. The start of a long table is summed into one."""

    def __getitem__(self, rows: Mask) -> "Ledger":
        names = "labels", "words", "amounts", "weights"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def known(self) -> Amounts:
        return np.where(np.isfinite(self.amounts), self.amounts, 0)

    @cached_property
    def word(self) -> NDArray[np.int8]:
        """The strongest in each row. A word that fills its column marks no row."""
        varies = np.any(self.words != self.words[:1], axis=0)
        return np.asarray(self.words[:, varies].max(axis=1, initial=0))

    @cached_property
    def _tolerance(self) -> Amounts:
        """Whole numbers must add up exactly, and fractions, which are rounded, to 0.1%."""
        return np.where(np.any(self.known % 1, axis=0), 1e-3, 1e-12)

    def sum(self, rows: Mask) -> Amounts:
        return np.asarray(rows @ self.known)

    def size(self, rows: Mask) -> int:
        return int(rows @ self.weights)

    def filled(self, rows: Mask) -> Mask:
        """The columns in which these rows have numbers. None if each row is a single trial."""
        are_trials = np.all((self.known[rows] == 0) | (self.known[rows] == 1))
        return np.asarray(np.isfinite(self.amounts[rows]).any(axis=0) & ~are_trials)

    def equal(self, totals: Amounts, sums: Amounts, columns: Mask) -> Mask:
        """Whether each total is its sum, in all of these columns."""
        close = np.abs(totals - sums) <= self._tolerance * np.abs(sums) + 1e-9
        return np.asarray(close[..., columns].all(axis=-1) & columns.any())

    def only(self, row: int) -> Mask:
        return np.asarray(np.arange(len(self.words)) == row)

    def ends(self) -> list[int]:
        """The first and last rows that have a number."""
        rows = np.flatnonzero(np.isfinite(self.amounts).any(axis=1))
        return [*rows[:1], *rows[-1:]]

    def marks(self) -> Iterator[tuple[Word, Mask]]:
        """The rows of each mark; and the first and the last row, each by itself."""
        for words in self.words.T[self.words.any(axis=0)]:
            for word in np.unique(words[words > 0]):
                if not np.all(words == word):
                    yield Word(word), words == word
        for row in self.ends():
            yield Word(self.word[row]), self.only(row)


class Verdict(NamedTuple):
    left_out: Mask
    doubtful: Mask


def find_totals(table: Ledger) -> Verdict:
    is_summary = (table.word >= Word.AVERAGE) | ~np.isfinite(table.amounts).any(axis=1)
    at_an_edge = np.cumprod(is_summary) + np.cumprod(is_summary[::-1])[::-1] > 0
    summaries = at_an_edge & np.isin(table.word, (Word.AVERAGE, Word.NAMED_TOTAL, Word.TOTAL))
    averages = at_an_edge & (table.word == Word.AVERAGE)
    left_out, doubtful = np.zeros((2, len(at_an_edge)), np.bool_)
    if table.size(~summaries) >= _FEWEST_PARTS:
        for row in np.flatnonzero(summaries & (table.word == Word.TOTAL)).tolist():
            left_out[row] = _exceeds_the_list(table, row, ~summaries)
    rest = ~left_out & ~averages
    left_out[rest] = _levels_that_add_up(table[rest])
    for row in np.flatnonzero(averages).tolist():
        is_mean = _is_mean(table, row, ~left_out & ~averages)
        is_beside_a_total = left_out[max(row - 1, 0) : row + 2].any()
        left_out[row], doubtful[row] = is_mean and is_beside_a_total, is_mean != is_beside_a_total
    doubtful[~left_out] |= _in_doubt(table[~left_out])
    return Verdict(left_out, doubtful)


def _exceeds_the_list(table: Ledger, row: int, listed: Mask) -> bool:
    """Whether this ``Total`` is the only one so labelled, and at least the sum of the list."""
    columns, at = table.filled(table.only(row)), table.words[row].argmax()
    return bool(
        columns.any()
        and np.isin(table.words[row, : table.named], (Word.BLANK, Word.TOTAL)).all()
        and np.sum(table.labels[:, at] == table.labels[row, at]) == 1
        and np.all(table.known[listed] >= 0)
        and np.all((table.known[row] >= table.sum(listed))[columns])
    )


def _is_mean(table: Ledger, row: int, details: Mask) -> bool:
    """To 1%, or for a count to the nearest whole number."""
    counts = np.maximum((details * table.weights) @ np.isfinite(table.amounts), 1)
    close = np.isclose(table.known[row], table.sum(details) / counts, 0.01, table.is_count / 2)
    columns = table.filled(table.only(row))
    return bool(table.size(details) > 1 and columns.any() and close[columns].all())


def _levels_that_add_up(table: Ledger) -> Mask:
    """Where there are `n` levels of totals, each is 1 / (n + 1) of the table, as the details are.

    A mark belongs to totals if its rows add up to a multiple of that share. Rows that have the same
    such marks are a level.
    """
    none = np.zeros(len(table.words), np.bool_)
    marks = [
        (rows, table.sum(rows), table.filled(rows))
        for word, rows in table.marks()
        if (word == Word.BLANK or word >= Word.NAMED_TOTAL)
        and table.size(rows) <= table.size(~rows)
    ]
    for n in _MULTIPLES.ravel() if marks else ():
        share = table.sum(~none) / (n + 1)
        sums = _MULTIPLES[:n] * share
        fitting = [rows for rows, own, columns in marks if table.equal(own, sums, columns).any()]
        if not fitting:
            continue
        kind = np.unique(np.packbits(fitting, axis=0), axis=1, return_inverse=True)[1].ravel()
        levels = [kind == each for each in np.unique(kind[np.any(fitting, axis=0)])]
        levels = [at for at in levels if table.equal(table.sum(at), share, table.filled(at))]
        totals = np.any([none, *levels], axis=0)
        if (
            len(levels) == n
            and _is_no_coincidence(table, totals)
            and all(_sum_their_blocks(table, rows, ~totals) for rows in levels)
        ):
            return np.asarray(totals)
    return none


def _is_no_coincidence(table: Ledger, totals: Mask) -> bool:
    """Whether they say ``Total``, or many sums match; or one row says ``All`` or has no group."""
    if any(_has_its_own_group(table, row) for row in np.flatnonzero(totals)[:2]):
        return False
    if np.any(table.word[totals] == Word.TOTAL):
        return True
    if totals.sum() > 1:
        return bool(totals.sum() * table.filled(totals).sum() >= _FEWEST_SUMS)
    words = table.words[totals][0]
    has_no_group = table.named and np.all(words[: table.named] == Word.BLANK)
    is_unique = np.all(table.words == words, axis=1).sum() == 1
    return bool(is_unique and (words.max() == Word.ALL or has_no_group))


def _has_its_own_group(table: Ledger, row: int) -> bool:
    """Whether it is the only row of some group. Then a word or a blank beside that is a remark.

    But a number beside ``Total``, such as a curve's x, may have been summed too.
    """
    labels, words = table.labels[:, : table.named], table.words[row, : table.named]
    is_alone = np.sum(labels == labels[row], axis=0) == 1
    names = table.texts.take(labels[row, is_alone & (words == Word.NONE)])
    number = r"[-\d., ]+" if table.word[row] == Word.TOTAL else ""
    return table.weights.max() == 1 and not all(re.fullmatch(number, n) for n in names.to_pylist())


def _sum_their_blocks(table: Ledger, rows: Mask, details: Mask) -> bool:
    """Whether each sums the details above it, or each those below.

    Rows that stand together share a block, and must each sum the details that have their label.
    """
    known, columns = table.known, table.filled(rows)
    running = np.cumsum(np.vstack([0 * known[:1], known[details]]), axis=0)
    cuts, starts = np.unique(np.cumsum(details)[rows], return_index=True)
    runs, blocks = np.add.reduceat(known[rows], starts), np.diff(running[[0, *cuts, -1]], axis=0)
    if not any(table.equal(runs, side, columns).all() for side in (blocks[:-1], blocks[1:])):
        return False
    if len(runs) == rows.sum():
        return table.size(details) > len(runs)
    if table.weights.max() > 1:  # the labels of a long table's first rows are gone
        return bool(np.all(table.word[rows] == Word.TOTAL))
    for labels in table.labels.T:
        sums = [_by_label(labels, each[:, None] * known) for each in (rows, details)]
        if np.ptp(labels[rows]) and table.equal(sums[0], sums[1], columns).all():
            return True
    return False


def _by_label(labels: NDArray[np.int32], amounts: Amounts) -> Amounts:
    sums = np.zeros((labels.max() + 1, amounts.shape[1]))
    np.add.at(sums, labels, amounts)
    return sums


def _in_doubt(table: Ledger) -> Mask:
    """Marked rows that may be totals; the largest row's group, likewise; and bare subtotals."""
    if not len(table.words):
        return np.zeros(0, np.bool_)
    largest = np.argmax(table.known.sum(axis=1) * (table.weights == 1))
    groups = [(Word.NONE, labels == labels[largest]) for labels in table.labels.T[: table.named]]
    doubtful = np.zeros(len(table.words), np.bool_)
    for word, rows in (*table.marks(), *groups):
        if _hides_subtotals(table, word, rows):
            return ~np.zeros_like(doubtful)
        if _may_be_totals(table, word, rows):
            doubtful |= rows
    return doubtful | _heads_of_blocks(table, 1) | _heads_of_blocks(table, -1)


def _heads_of_blocks(table: Ledger, step: int) -> Mask:
    """Subtotals with no word: the whole table is blocks, each of a row and the rows that it sums.

    A sum s is matched by chance about once in s times, so the sums' product is the evidence.
    """
    known = table.known[::step]
    running, heads = np.cumsum(known, axis=0), np.zeros(len(known), np.bool_)
    sizes, columns = running.sum(axis=1), table.filled(~heads)
    at, log_odds = 0, 0.0
    while at < len(known):
        end = int(np.searchsorted(sizes, (sizes[at] + known[at].sum()) * (1 + 1e-12), "right")) - 1
        if end <= at or not table.equal(known[at], running[end] - running[at], columns):
            return np.zeros_like(heads)
        if np.count_nonzero(known[at + 1 : end + 1].any(axis=1)) > 1:
            log_odds += np.log(known[at].clip(1)).sum()
        heads[at], at = True, end + 1
    return heads[::step] & bool(heads.sum() > 1 and log_odds > np.log(_ODDS_OF_BLOCKS))


def _hides_subtotals(table: Ledger, word: Word, rows: Mask) -> bool:
    """A compact pivot has subtotals with no word, so it adds up to a multiple of its total."""
    if not word or rows.sum() > 1 or (word == Word.BLANK and not table.words[rows, :1].any()):
        return False
    multiples = _MULTIPLES[1 : min(4, table.size(~rows) // 2)] * table.sum(rows)
    is_largest = np.all(table.known[table.weights == 1] <= table.sum(rows))
    is_multiple = table.equal(multiples, table.sum(~rows), table.filled(rows)).any()
    return bool(is_multiple and is_largest and rows[table.ends()].any())


def _may_be_totals(table: Ledger, word: Word, rows: Mask) -> bool:
    """The less their word says, the more their numbers must."""
    counts, own, rest = table.filled(rows) & table.is_count, table.sum(rows), table.sum(~rows)
    columns = counts if counts.any() else table.filled(rows)
    if not columns.any() or rows.all():
        return False
    size, parts = table.size(rows), table.size(~rows) / table.size(rows)
    adds_up = table.equal(own, rest, columns)
    could_tell = word == Word.TOTAL or rows.sum() * columns.sum() >= _FEWEST_SUMS
    blocks = _blocks_summed(table, rows, columns) if could_tell else 0
    sums_blocks = 2 * blocks >= size and blocks * columns.sum() >= _FEWEST_SUMS
    if word <= Word.BLANK:
        # Small counts in one column often add up by chance.
        is_rare = np.count_nonzero(own[columns]) > 1 or own[columns].max() >= 100
        is_unknown = word == Word.NONE or _has_its_own_group(table, int(rows.argmax()))
        fewest = _FEWEST_PARTS if is_unknown else 1.5
        return bool(parts >= fewest and (sums_blocks or (adds_up and is_rare)))
    if sums_blocks or (adds_up and (parts >= 1.5 or word == Word.TOTAL)):
        return True
    # A total falls short of the sum if it counts each user once, but not short of any one part.
    single, at = table.weights == 1, table.words[rows].min(axis=0).argmax()
    largest = _by_label(table.labels[:, at], (single & ~rows)[:, None] * table.known).max(axis=0)
    at_an_end = rows[table.ends()].any()
    dwarfs = (own >= rest) | (
        (own > largest) & (own > _LEAST_OF_SUM * rest) & (parts >= _FEWEST_PARTS)
    )
    if size == 1 and at_an_end and parts > 1 and np.any(columns & (rest > 0) & dwarfs):
        return True
    if word != Word.TOTAL or 2 * blocks >= size:
        return word == Word.TOTAL
    if not counts.any():  # the total of a column of rates is their average
        return bool(at_an_end or size > 1)
    return bool(np.any(counts & (own >= largest)))


def _blocks_summed(table: Ledger, rows: Mask, columns: Mask) -> int:
    """How many of these rows sum two or more above them, back to another of them; or else below.

    One other may lie between, since the data of a ROLLUP can have blanks of their own.
    """
    found = []
    for step in 1, -1:
        known, at = table.known[::step], np.flatnonzero(rows[::step])
        running = np.cumsum(np.vstack([0 * known[:1], known]), axis=0)
        starts = np.array([np.r_[0, at + 1][:-1], np.r_[0, 0, at + 1][:-2]])
        is_sum = table.equal(known[at], running[at] - running[starts], columns)
        found.append(np.any(is_sum & (at - starts > 1) & (known[at] > 1).any(axis=1), axis=0).sum())
    return int(max(found))


def report(
    table: Ledger, verdict: Verdict, name: Callable[[int], str], source: str, line: str = "row"
) -> None:
    """Refuse a table that is in doubt, or else say what is left out. `name` names a `line`."""
    if verdict.doubtful.any():
        row = int(np.argmax(verdict.doubtful * (1 + table.word)))
        label = repr(table.texts[table.labels[row, table.words[row].argmax()]].as_py())
        which = name(row) if label in name(row) else f"{name(row)} ({label})"
        remedy = "remove the totals" if label in name(row) else "leave out the totals with `where=`"
        if np.all(verdict.doubtful | verdict.left_out):
            raise InputError(
                f"{source}: the rest adds up to a multiple of {which}, so it seems to hold "
                f"subtotals. Pass `all_rows=True`, and {remedy}."
            )
        raise InputError(
            f"{source}: {which} may be a total. If it is data, pass `all_rows=True`. "
            f"If not, {remedy}."
        )
    if len(rows := np.flatnonzero(verdict.left_out)):
        which = name(rows[0]) if len(rows) == 1 else f"the first is {name(rows[0])}"
        warn(f"{source}: left out {counted(len(rows), line)} of totals ({which}). {KEEP}")
