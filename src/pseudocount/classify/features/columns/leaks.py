"""Columns that may flatter leave-one-out: by giving the label away, or by relating the rows."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from pseudocount.classify.features.columns.cells import Encoded, missing
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.fitting.findings import Suspect, leak_by_presence, leak_by_value
from pseudocount.classify.fitting.tuning import UNIT
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.numerics.arrays import divide, floats

_RARE = 0.02
"""A number is rare if no more than this share of the rows have it."""
_FEWEST_UNITS = 10
_LARGEST_UNIT = 0.2
"""A value that has more of the rows is an ordinary category."""
_NAMED_AS_UNIT = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|number)$|#$|^(subject|patient|customer|user)$)|[a-z](Id|ID)$"
)
_BY_UNIT, _BY_TIME = 0.1, 0.05
"""The least share of the labels' variance that units, or stretches of time, must explain."""
_BY_NUMBERED_UNIT = 0.25
"""The same for numbers whose name is no sign. Measurements in the UCI tables reach 0.18."""
_SHARED_LABEL = 0.7
"""Small groups that explain so much need no other sign that their rows are related."""
_ALIKE = 0.7
"""Related rows differ in some other column by less than this share of what unrelated ones do."""
_STRETCHES = 20
_SDS = 5
"""How far beyond chance a sign must be."""


def suspects(columns: Sequence[LearnedColumn], rows: Encoded, labels: Ints) -> Iterator[Suspect]:
    """From some training rows, and the class of each."""
    totals = floats(np.bincount(labels))
    for at, column in enumerate(columns):
        filled = ~missing(rows.numbers[at])
        by_presence = leak_by_presence(column.name, floats(np.bincount(labels, filled)), totals)
        if by_presence or not filled.any():
            yield from filter(None, [by_presence])
            continue
        cells = rows.seconds.get(at, rows.numbers[at])
        is_ordered = bool(column.dates or len(column.bins))
        codes = _codes(cells, is_ordered)
        flat = np.bincount(codes * len(totals) + labels, None, (codes.max() + 1) * len(totals))
        counts = floats(flat).reshape(-1, len(totals))
        if strength := _as_unit(columns, at, rows, labels, codes, counts):
            yield Suspect(UNIT, column.name, strength, units=np.where(filled, codes, np.nan))
        elif column.view_count or column.dates:
            wrong = _left_out_errors(counts, is_ordered)
            yield from filter(None, [leak_by_value(column.name, wrong, totals)])


def _codes(cells: Floats, is_ordered: bool) -> Ints:
    """The place of each cell among the distinct ones. In order, all that are no number are last."""
    return np.unique(cells if is_ordered else cells.view(np.uint64), return_inverse=True)[1]


def _left_out_errors(counts: Floats, is_ordered: bool) -> float:
    """Of giving each row the commonest class of the others that have its value.

    A rare number goes by its two neighbours instead, since its own rows may be near copies.
    """
    sizes = counts.sum(axis=1, keepdims=True)
    votes, own = counts, np.ones(len(counts))
    if is_ordered:
        beside = np.pad(counts / sizes, ((1, 1), (0, 0)))
        own = sizes[:, 0] > max(_RARE * sizes.sum(), 1)
        votes = np.where(own[:, None], counts, beside[:-2] + beside[2:])
    votes = votes + counts.sum(axis=0) / (8 * counts.sum())  # ties go to the commonest class
    places, leaders = np.arange(len(votes)), votes.argmax(axis=1)
    votes[places, leaders] -= own
    return float(counts.sum() - counts[places, leaders] @ (votes.argmax(axis=1) == leaders))


def _as_unit(
    columns: Sequence[LearnedColumn],
    at: int,
    rows: Encoded,
    labels: Ints,
    codes: Ints,
    counts: Floats,
) -> float:
    """How strongly a column seems to name units whose rows are related, or 0."""
    column, cells = columns[at], rows.numbers[at]
    filled = ~missing(cells)
    counts = counts[np.unique(codes[filled])] if not filled.all() else counts
    sizes = counts.sum(axis=1)
    if column.dates or np.sum(sizes > 1) < _FEWEST_UNITS or np.any(cells[np.isfinite(cells)] % 1):
        return 0.0
    if (
        sizes.max() > _LARGEST_UNIT * sizes.sum()
        or (share := _cramers_v_squared(counts)) < _BY_UNIT
    ):
        return 0.0
    if _NAMED_AS_UNIT.search(column.name):
        return 1 + share
    if column.kind is ColumnType.NUMERIC:
        # Neighbouring values of a measurement have like labels, so merging them loses little.
        merged = np.add.reduceat(counts, np.arange(0, len(counts), 2))
        if share < _BY_NUMBERED_UNIT or _cramers_v_squared(merged) > 0.75 * share:
            return 0.0
    is_small = share > _SHARED_LABEL and np.median(sizes) <= _FEWEST_UNITS
    others = (
        (rows.numbers[other, filled], bool(len(each.bins)))
        for other, each in enumerate(columns)
        if other != at and each.view_count
    )
    return share if is_small or _are_alike(codes[filled], labels[filled], others) else 0.0


def _are_alike(units: Ints, labels: Ints, others: Iterator[tuple[Floats, bool]]) -> bool:
    """Whether rows of one unit are closer in another column than rows that only share a class.

    The rows come in the order of their hashes, so neighbours in a stable sort are random pairs.
    """
    order = np.lexsort((labels, units))
    same = (np.diff(units[order]) == 0) & (np.diff(labels[order]) == 0)
    related = order[:-1][same], order[1:][same]
    order = np.argsort(labels, kind="stable")
    same = np.diff(labels[order]) == 0
    unrelated = order[:-1][same], order[1:][same]
    for cells, is_ordered in others if len(related[0]) else ():
        codes = _codes(cells, is_ordered)
        near, far = (
            np.abs(codes[a] - codes[b]).clip(max=None if is_ordered else 1)
            for a, b in (related, unrelated)
        )
        error = far.std() * np.sqrt(1 / len(near) + 1 / len(far))
        if near.mean() < min(_ALIKE * far.mean(), far.mean() - _SDS * error):
            return True
    return False


def time_warnings(columns: Sequence[LearnedColumn]) -> Iterator[str]:
    for column in columns:
        if column.is_dated and _cramers_v_squared(_by_stretch(column).toarray()) > _BY_TIME:
            yield (
                f"The labels change with the dates in column {column.name!r}, so the estimated "
                f"accuracy may not hold for later rows. To allow for that, use "
                f"`over={column.name!r}`."
            )


def _by_stretch(column: LearnedColumn) -> csr_array:
    """Stretches of time × classes."""
    assert column.dates
    seconds = column.dates.seconds
    order = np.argsort(seconds)[: np.sum(~np.isnan(seconds))]
    counts = column.cells[column.terms[order]]
    rows = counts.sum(axis=1)
    stretches = ((np.cumsum(rows) - rows) * _STRETCHES / rows.sum()).astype(np.int64)
    return csr_array(csr_array((np.ones(len(rows)), (stretches, np.arange(len(rows))))) @ counts)


def _cramers_v_squared(counts: Floats) -> float:
    """Cramér's V² for values × classes, less what chance gives. It is 0 if chance could do it."""
    down, across = counts.sum(axis=1), counts.sum(axis=0)
    rows, classes = down.sum(), np.count_nonzero(across)
    shares = divide(counts**2, np.outer(down, across))
    df = (np.count_nonzero(down) - 1) * (classes - 1)
    excess = rows * (shares.sum() - 1) - df
    # Haldane's variance of χ², which is below 2 df where values have only a row or two.
    variance = 2 * (classes - 1) * np.sum(1 - 1 / np.maximum(down, 1))
    if not df or excess <= _SDS * np.sqrt(variance) + classes:
        return 0.0
    return float(excess / (rows * (classes - 1) - df))
