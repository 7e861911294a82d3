"""Columns of numbers and categories as a feature block."""

import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.features.base import PIECE, Block, Features, Scorer
from pseudocount.classify.features.columns.cells import (
    ColumnEncoder,
    Encoded,
    Terms,
    missing,
    other_spellings,
)
from pseudocount.classify.features.columns.columns import (
    VIEWS,
    ColumnType,
    LearnedColumn,
    columns_of,
)
from pseudocount.classify.features.columns.derived import Derived, derived_from, extended
from pseudocount.classify.features.columns.diagnostics import (
    training_warnings,
)
from pseudocount.classify.features.columns.frozen import FrozenColumns
from pseudocount.classify.features.columns.leaks import suspects, time_warnings
from pseudocount.classify.features.columns.live import LiveColumns
from pseudocount.classify.features.columns.plain import TextbookColumns
from pseudocount.classify.features.columns.power_sums import MAX_ROWS, PowerSums
from pseudocount.classify.features.columns.process import PROCESSES
from pseudocount.classify.features.columns.queries import (
    read_query,
    with_dates,
)
from pseudocount.classify.features.columns.recounted import recounted
from pseudocount.classify.features.columns.tuned import BlendedColumns, decoded, left_out_views
from pseudocount.classify.fitting.findings import Suspect
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Tuning
from pseudocount.classify.fitting.views import LeftOut
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart
from pseudocount.classify.statistics.term_counts import TermCounter, TermCounts
from pseudocount.classify.statistics.top_terms import FEWEST_ROWS, are_common, distinctive_terms
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.bags import Bags
from pseudocount.counting.spans import Ints, Spans, buffers
from pseudocount.io.batch import Batch
from pseudocount.io.container import Saved
from pseudocount.io.options import Wanted


@dataclass(frozen=True)
class ColumnsBlock(ColumnEncoder, Block):
    alpha: float | str | None = None
    tuned: bool = True

    def parts(self) -> dict[str, type[StatsPart]]:
        return {"values": TermCounts, "moments": PowerSums}

    def tuned_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"views": (len(self.columns), VIEWS), "repeats": ()}

    def costs(self, rows: Encoded) -> Ints:
        return np.full(rows.ids.shape[1], PIECE // MAX_ROWS)

    def counter(self) -> "_ColumnsCounter":
        return _ColumnsCounter(self)

    def read_frozen(self, saved: Saved, classes: int) -> FrozenColumns:
        return FrozenColumns.from_saved(self, saved, classes)

    def features(self, stats: ClassStats) -> "ColumnFeatures":
        values = stats.parts["values"]
        aliases = other_spellings(values.terms.strings())
        return ColumnFeatures(
            replace(self, aliases=aliases, signs=dict(stats.signs)), stats, values
        )


def _bags(rows: Encoded) -> Bags:
    terms = rows.ids.T[rows.ids.T >= 0]
    return Bags(np.append(0, np.cumsum((rows.ids >= 0).sum(axis=0))), terms, np.ones_like(terms))


class _ColumnsCounter:
    def __init__(self, encoder: ColumnEncoder) -> None:
        self._encoder = encoder
        self._values = TermCounter()
        self._lock = threading.Lock()
        self._sums = PowerSums(np.zeros((len(encoder.columns), 0, 3), object))

    def read(self, batch: Batch) -> Encoded:
        required = dict.fromkeys(self._encoder.columns, "the model's columns")
        Wanted(required).locate(list(batch.columns), batch.source)
        return self._encoder.encode(batch, self._values.terms.add)

    def count(self, rows: Encoded, classes: Ints, copies: Counts | None = None) -> Spans:
        self._values.add(_bags(rows), classes, copies)
        sums = PowerSums.of(rows.numbers, classes, classes.max(initial=-1) + 1, copies)
        with self._lock:
            size = max(sums.sums.shape[1], self._sums.sums.shape[1])
            self._sums = self._sums.padded_to(size).combined(sums.padded_to(size), 1)
        bounds = 8 * len(rows.numbers) * np.arange(len(classes) + 1)
        return Spans(np.append(rows.numbers.T, [0.0, 0.0]).view(np.uint8), bounds[:-1], bounds[1:])

    def parts(self, classes: int) -> dict[str, StatsPart]:
        return {"values": self._values.counts(classes), "moments": self._sums.padded_to(classes)}


@dataclass(frozen=True)
class ColumnFeatures(Features):
    block: ColumnsBlock
    stats: ClassStats
    values: TermCounts

    @cached_property
    def columns(self) -> list[LearnedColumn]:
        return columns_of(self.block, self.stats)

    @cached_property
    def derived(self) -> list[Derived]:
        return list(derived_from(self.columns, self.stats.rows)) if self.block.tuned else []

    @property
    def needed(self) -> list[str]:
        sources = {each.source for each in self.derived}
        return [
            each.name for at, each in enumerate(self.columns) if each.view_count or at in sources
        ]

    def read(self, batch: Batch) -> Encoded:
        return read_query(
            self.block, self.columns, self.values, batch, within_range=self.block.tuned
        )

    def restore(self, contents: pa.Array) -> Encoded:
        encoded = decoded(contents, self.values, len(self.columns))
        seconds = {}
        for at, column in enumerate(self.columns):
            if column.dates:
                by_term = np.full(len(self.values.terms) + 1, np.nan)
                by_term[column.terms] = column.dates.seconds
                seconds[at] = by_term[encoded.ids[at]]
        return replace(encoded, seconds=seconds)

    def log_chance(self, rows: Encoded) -> Floats:
        shares = np.append(self.values.documents / max(self.stats.rows.sum(), 1), 1.0)
        return np.asarray(np.log(shares[rows.ids]).sum(axis=0))

    @property
    def view_count(self) -> int:
        return sum(column.view_count for column in self._all_columns) + PROCESSES

    @property
    def _all_columns(self) -> list[LearnedColumn]:
        return [*self.columns, *(each.column for each in self.derived)]

    def left_out_views(self, rows: Encoded, trials: LeftOutTrials, views: Floats) -> LeftOut:
        return left_out_views(
            self._all_columns,
            len(self.columns),
            self.stats.rows.sum(),
            extended(rows, self.derived),
            trials,
            views,
        )

    def fold_views(self, rows: Encoded, trials: LeftOutTrials, views: Floats) -> LeftOut:
        rows, given = extended(rows, self.derived), len(self.columns)
        columns = recounted(self._all_columns, given, rows, trials.copies)
        return left_out_views(columns, given, trials.copies.sum(), rows, trials, views)

    def time_warnings(self) -> Iterator[str]:
        return time_warnings(self.columns)

    def suspects(self, rows: Encoded, labels: Ints) -> Iterator[Suspect]:
        return suspects(self.columns, rows, labels)

    def without(self, names: Collection[str], rows: Encoded) -> tuple["ColumnFeatures", Encoded]:
        fewer = replace(self)
        vars(fewer)["columns"] = [
            replace(each, kind=ColumnType.EMPTY) if each.name in names else each
            for each in self.columns
        ]
        vars(fewer)["derived"] = [
            each for each in self.derived if self.columns[each.source].name not in names
        ]
        return fewer, rows

    def scorer(self, tuning: Tuning | None) -> Scorer:
        if tuning:
            return BlendedColumns.of(self.columns, self.derived, self.stats, tuning)
        return TextbookColumns.of(self.columns, self.block.alpha or 1.0)

    def live(self, scorer: BlendedColumns | TextbookColumns) -> LiveColumns:
        read_dates = partial(with_dates, self.block, self.columns)
        return LiveColumns(self.block, self.values, scorer, read_dates)

    def frozen(self, scorer: BlendedColumns | TextbookColumns) -> FrozenColumns:
        return FrozenColumns.of(self.block, self.values, scorer)

    def could_hold(self, rows: Encoded, classes: Ints) -> NDArray[np.bool_]:
        known = (rows.ids >= 0) | missing(rows.numbers)
        return np.asarray(known.all(axis=0) & self.values.hold(_bags(rows), classes))

    def top_terms(self, top: int, several: bool, sampled: pa.Array | None) -> pa.Table:
        used = [each for each in self.columns if each.view_count]
        described = [each.described(self.values) for each in used]
        held = np.zeros(len(self.values.terms))
        if sampled is not None:
            ids = decoded(sampled, self.values, len(self.columns)).ids
            held += np.bincount(ids[ids >= 0], minlength=len(held))
        sampled_rows = [
            np.zeros(len(some)) if each.kind is ColumnType.NUMERIC else held[each.terms]
            for each, (some, _) in zip(used, described, strict=True)
        ]
        described += [each.described() for each in self.derived]
        names = [name for some, _ in described for name in some]
        classes = self.stats.classes
        nothing = csr_array((0, len(classes)), dtype=np.int64)
        cells = vstack([nothing, *(cells for _, cells in described)], format="csr")
        rows = cells[:, : 1 if several else None].sum(axis=1)
        common = are_common(cells, rows, self.stats.heaviest, several=False)
        common[np.flatnonzero(np.concatenate([[], *sampled_rows]) >= FEWEST_ROWS)] = True
        return distinctive_terms(
            cells,
            cells.sum(axis=1),
            classes,
            lambda ids: [names[at] for at in ids],
            top,
            shown=common,
        )

    def size(self) -> dict[str, int]:
        return {"columns": len(self.columns)}

    def input_warnings(self) -> Iterator[str]:
        return training_warnings(self.columns, self.values, self.block, bool(self.derived))

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        return {
            each.name: each.dates.form.seconds
            for each in self.columns
            if each.dates and each.is_dated
        }

    def column_types(self, classes: slice) -> dict[str, tuple[str, int]]:
        rows = round(self.stats.rows[classes].sum())
        return {
            each.name: (
                each.type_name if self.block.tuned else str(each.kind),
                rows - round(each.present[classes].sum()),
            )
            for each in self.columns
        }

    def fault(self) -> str | None:
        if any(np.any(column.filled > self.stats.rows) for column in self.columns):
            return "a column would have more values than there are rows"
        return None

    def damage(self, sampled: pa.Array | None) -> str | None:
        width = len(self.block.columns)
        if sampled is not None and np.any(np.diff(buffers(sampled)[1]) != 8 * width):
            return "its sample has rows of the wrong length"
        known = Terms.of(self.values.terms.strings()).columns < width
        return None if known.all() else "it counts a column that it does not have"
