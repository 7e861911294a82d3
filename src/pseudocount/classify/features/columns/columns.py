"""What each column turned out to be, and the evidence that one of its cells gives."""

import re
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pseudocount.classify.data.copies import Counts, fixed_point
from pseudocount.classify.features.columns.cells import (
    BOOLEANS,
    ColumnEncoder,
    Terms,
    bin_bounds,
    term_texts,
    texts_of,
)
from pseudocount.classify.features.columns.dates import Dates, dates_of
from pseudocount.classify.features.columns.identifiers import (
    DISTINCT,
    FEWEST_IDENTIFIERS,
    are_consecutive,
    are_identifiers,
    have_few_gaps,
)
from pseudocount.classify.features.columns.power_sums import Standardiser
from pseudocount.classify.features.columns.quantities import UnitForm, unit_form
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.gaussian import ClassMoments
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Ids, Ints
from pseudocount.io.numbers import is_digitless
from pseudocount.numerics.arrays import log_softmax

VIEWS = 4
"""Of a numeric column. Any other has the first two."""

_MOSTLY = 0.8
"""The share of a column's cells with a digit that must be numbers for it to be numeric."""
_FEW_NUMBERS = 5
"""So few, beside words, are categories like them, as in 2, 4 and "more"."""
_RANK = r"(?i:(?<![a-z])rank)|Rank"
"""In the name of a column of ranks."""
WINDOWS = (1 / 32, 1 / 8)
"""How far each side of a value to look, as shares of the rows."""
MOST_NATS = 8.0
"""The most that one column's Student-t density can count against a class."""
_STRAY, _GAP_SDS = 0.01, 0.5
"""An end value is a stray if at most this share of rows have it, so far from the next value."""
FURTHEST_SDS = 4
"""How far from its mean a class is taken to reach, in judging a column's range."""


class ColumnType(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    BOOLEAN = "boolean"
    CONSTANT = "constant"
    IDENTIFIER = "identifier"
    EMPTY = "empty"


@dataclass(frozen=True)
class LearnedColumn:
    name: str
    kind: ColumnType
    cells: csr_array
    """Terms × classes, for the whole table."""
    terms: Ints
    """This column's, with the numeric bins first and in order."""
    bins: Floats
    spread: tuple[Standardiser, ClassMoments] | None
    dates: Dates | None = None
    """How its texts lie on a scale, if they are dates or numbers with a unit."""

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Of the training values, as far as their bins and moments tell."""
        assert self.spread
        (origin, unit), moments = self.spread
        reach = FURTHEST_SDS * np.sqrt(moments.squares / np.maximum(moments.rows - 1, 1))
        ends = []
        for side, number in (-1, self.bins[0]), (1, self.bins[-1]):
            bounds = bin_bounds(float(number))
            end = bounds[side > 0]
            if bounds[1] - bounds[0] > unit / 4:  # the bin is too wide to say where the values end
                furthest = np.max((side * moments.mean + reach)[moments.rows > 0])
                end = float(np.clip(origin + side * unit * furthest, *bounds))
            ends.append(end)
        return ends[0], ends[1]

    def within_range(self, numbers: Floats) -> Floats:
        """Beyond all that was seen, the class with the widest tails would win, wherever it is."""
        if self.kind is not ColumnType.NUMERIC or not self.spread or not len(self.bins):
            return numbers
        low, high = self._range
        return np.select([numbers < low, numbers > high], [low, high], numbers)

    def beyond_range(self, numbers: Floats) -> NDArray[np.bool_]:
        """Outside all that was seen, or in the empty stretch between a stray value and the rest."""
        beyond: NDArray[np.bool_] = (self.within_range(numbers) != numbers) & ~np.isnan(numbers)
        for low, high in self._gaps:
            beyond |= (low < numbers) & (numbers < high)
        return beyond

    @cached_property
    def _gaps(self) -> list[tuple[float, float]]:
        if self.kind is not ColumnType.NUMERIC or not self.spread or len(self.bins) < 2:
            return []
        rows = np.diff(self.cumulative.sum(axis=1))
        gaps = []
        for end, (lower, upper) in (0, self.bins[:2]), (-1, self.bins[-2:]):
            low, high = bin_bounds(float(lower))[1], bin_bounds(float(upper))[0]
            if rows[end] <= _STRAY * rows.sum() and high - low > _GAP_SDS * self.spread[0].unit:
                gaps.append((low, high))
        return gaps

    @property
    def has_unit(self) -> bool:
        return bool(self.dates and isinstance(self.dates.form, UnitForm))

    @property
    def is_dated(self) -> bool:
        return bool(self.dates) and not self.has_unit

    @property
    def type_name(self) -> str:
        return "date" if self.is_dated else "numeric" if self.has_unit else str(self.kind)

    @property
    def view_count(self) -> int:
        return {ColumnType.NUMERIC: VIEWS, ColumnType.CATEGORICAL: 2, ColumnType.BOOLEAN: 2}.get(
            self.kind, 0
        )

    @cached_property
    def filled(self) -> Floats:
        """The rows of each class that have a value here."""
        return np.asarray(self.cells[self.terms].sum(axis=0), np.float64)

    @property
    def present(self) -> Floats:
        """As `filled`, less any text among numbers."""
        return self.cumulative[-1] if self.kind is ColumnType.NUMERIC else self.filled

    @cached_property
    def cumulative(self) -> Floats:
        """The rows of each class below each bin, and in all of them."""
        counts = self.cells[self.terms[: len(self.bins)]].toarray()
        return np.concatenate([np.zeros((1, counts.shape[1])), np.cumsum(counts, axis=0)])

    def described(self, values: TermCounts) -> tuple[list[str], csr_array]:
        """Its values in words, and their counts by class. Numbers go by fifths."""
        if self.kind is not ColumnType.NUMERIC:
            texts = term_texts(values.terms.strings(self.terms))
            return [f"{self.name} = {text}" for text in texts], self.cells[self.terms]
        below = self.cumulative.sum(axis=1)
        quintiles = np.searchsorted((below[:-1] + below[1:]) / 2, np.linspace(0, below[-1], 6))
        cuts = np.unique(quintiles)
        ends = (
            term_texts(values.terms.strings(self.terms[at])) for at in (cuts[:-1], cuts[1:] - 1)
        )
        names = [
            f"{self.name} = {low}" if low == high else f"{self.name} from {low} to {high}"
            for low, high in zip(*ends, strict=True)
        ]
        return names, csr_array(np.diff(self.cumulative[cuts], axis=0))

    def counts_of(self, ids: Ids) -> Floats:
        """Rows × classes: how often each cell's value was seen."""
        return np.asarray(
            self.cells[np.maximum(ids, 0)].toarray() * (ids >= 0)[:, None], np.float64
        )

    def views(
        self, numbers: Floats, bins: Floats, ids: Ids, removed: Counts | None, repeats: float
    ) -> Floats:
        """Rows × classes × views: log likelihood ratios, all 0 where a cell is missing.

        `removed` copies of each row are first taken out of each class. Every row was learned
        `repeats` times over, which is no more evidence than once.
        """
        own = 0.0 if removed is None else removed * (ids >= 0)[:, None]
        shares = (self.filled / repeats + 0.5) / (self.filled / repeats + 0.5).sum()
        # As for text, what is left of a class is scaled back up to its size.
        rescaling = self.filled / np.maximum(self.filled - own, min(repeats, 1)) / repeats

        def log_ratio(counts: Floats, strength: float) -> Floats:
            counts = np.maximum(counts - own, 0) * rescaling
            prior = strength * len(shares)
            return np.asarray(
                np.log((counts / shares + prior) / (counts.sum(axis=1, keepdims=True) + prior))
            )

        same = self.counts_of(ids)
        if self.kind is not ColumnType.NUMERIC or self.spread is None:
            return np.dstack([log_ratio(same, 0.25), log_ratio(same, 4.0)])
        views = np.zeros((*same.shape, VIEWS))
        views[..., 0] = log_ratio(same, 4.0)
        for view, width in enumerate(WINDOWS, 1):
            views[..., view] = log_ratio(self._nearby(bins, width), 1.0)
        views[..., -1] = np.maximum(
            log_softmax(self.log_density(numbers, removed, repeats), axis=-1), -MOST_NATS
        )
        views[..., -1] += np.log(len(shares))
        views[np.isnan(numbers), :, 1:] = 0
        return views

    def _nearby(self, bins: Floats, width: float) -> Floats:
        """Rows × classes: the training rows whose rank is close to each value's."""
        below = self.cumulative.sum(axis=1)
        ranks = (
            below[np.searchsorted(self.bins, bins)]
            + below[np.searchsorted(self.bins, bins, "right")]
        ) / 2
        middles, reach = (below[:-1] + below[1:]) / 2, width * below[-1] + 1
        first = np.searchsorted(middles, ranks - reach)
        last = np.searchsorted(middles, ranks + reach, "right")
        return np.asarray(self.cumulative[last] - self.cumulative[first])

    def log_density(
        self, numbers: Floats, removed: Counts | None = None, repeats: float = 1
    ) -> Floats:
        """Rows × classes: the Student-t predictive, 0 where there is no number."""
        assert self.spread
        scale, moments = self.spread
        present = ~np.isnan(numbers)[:, None]
        values = np.where(present, scale.standard(numbers)[:, None], 0)
        moments = ClassMoments(moments.rows / repeats, moments.mean, moments.squares / repeats)
        variance = moments.usual_variance()
        if removed is not None:
            moments = moments.without(values, removed * present / repeats)
        return np.where(present, moments.log_predictive(values, variance), 0)


def columns_of(settings: ColumnEncoder, stats: ClassStats) -> list[LearnedColumn]:
    values: TermCounts = stats.parts["values"]
    terms = Terms.of(values.terms.strings())
    order = np.lexsort((terms.numbers, terms.columns))
    bounds = np.searchsorted(terms.columns[order], np.arange(len(settings.columns) + 1))
    columns = []
    for at, name in enumerate(settings.columns):
        ids = order[bounds[at] : bounds[at + 1]]
        bins = terms.numbers[ids][~np.isnan(terms.numbers[ids])]
        spread = stats.parts["moments"].standardised(at)
        kind = _kind(name, values, ids, bins, spread, settings)
        if kind is ColumnType.IDENTIFIER and spread and not settings.format_2_cells:
            # The counts of ranks are just those of row numbers, so only the name can tell.
            kind = ColumnType.NUMERIC if re.search(_RANK, name) else kind
        if kind not in (ColumnType.EMPTY, ColumnType.CONSTANT):
            kind = ColumnType.NUMERIC if name in settings.numeric and spread else kind
            kind = ColumnType.CATEGORICAL if name in settings.categorical else kind
        dated = len(ids) > 1 and not len(bins) and name not in settings.categorical
        dates = dates_of(name, values.terms.strings(ids), settings) if dated else None
        if dated and not (dates or settings.format_2_cells or name in settings.date):
            texts = texts_of(values.terms.strings(ids))
            dates = Dates(form, form.seconds(texts)) if (form := unit_form(texts)) else None
        columns.append(LearnedColumn(name, kind, values.cells, ids, bins, spread, dates))
    return columns


def _kind(
    name: str,
    values: TermCounts,
    ids: Ints,
    bins: Floats,
    spread: tuple[Standardiser, ClassMoments] | None,
    settings: ColumnEncoder,
) -> ColumnType:
    counts = values.documents[ids]
    if len(ids) < 2 and not spread:
        return ColumnType.CONSTANT if len(ids) else ColumnType.EMPTY
    if len(ids) <= 2 and set(term_texts(values.terms.strings(ids))) <= {*BOOLEANS, "0", "1"}:
        return ColumnType.BOOLEAN
    counts = fixed_point(counts) // np.gcd.reduce(fixed_point(counts))
    rows, numbers, codes = counts.sum(), counts[: len(bins)].sum(), 0
    if spread and len(bins) > _FEW_NUMBERS and not settings.format_3_cells:
        texts = texts_of(values.terms.strings(ids[len(bins) :]))
        codes = counts[len(bins) :][np.asarray(is_digitless(texts))].sum()
    if spread and numbers >= _MOSTLY * (rows - codes) and numbers > codes:
        # A few wide bins may have a common factor by chance.
        in_bins = (counts if len(ids) >= FEWEST_IDENTIFIERS else values.documents[ids])[: len(bins)]
        numbered = (
            are_consecutive(spread[1].rows.sum(), spread[0].unit)
            or have_few_gaps(bins, rows)
            or (
                not settings.format_3_cells and are_identifiers(name, bins, in_bins, spread[0].unit)
            )
        )
        return ColumnType.IDENTIFIER if numbered else ColumnType.NUMERIC
    unique = rows >= FEWEST_IDENTIFIERS and len(ids) >= DISTINCT * rows
    return ColumnType.IDENTIFIER if unique else ColumnType.CATEGORICAL
