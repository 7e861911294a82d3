"""The table classifier."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from pseudocount.classify.counts import Counts
from pseudocount.classify.explanation import Explanation
from pseudocount.classify.model import Model
from pseudocount.classify.sample import Sample
from pseudocount.classify.stats import Stats
from pseudocount.classify.table.cells import Encoded, Terms
from pseudocount.classify.table.columns import VIEWS, Column, columns_of
from pseudocount.classify.table.doubts import scoring_doubts, training_doubts
from pseudocount.classify.table.plain import PlainScorer
from pseudocount.classify.table.settings import TableSettings
from pseudocount.classify.table.tuned import TunedScorer, tune
from pseudocount.classify.telling import telling_terms
from pseudocount.classify.tuning import Tuning
from pseudocount.classify.weights import Floats
from pseudocount.counting.spans import buffers
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.errors import warn
from pseudocount.files.batch import Batch
from pseudocount.files.container import Saved

_SCORES_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class TableModel(Model[TableSettings]):
    KIND = "table"
    SETTINGS = TableSettings

    @property
    def _values(self) -> Counts:
        values: Counts = self.stats.parts["values"]
        return values

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.settings, self.stats)

    @cached_property
    def scorer(self) -> TunedScorer | PlainScorer:
        self.require_classes()
        if self.tuning:
            return TunedScorer.of(self.columns, self.stats, self.tuning)
        return PlainScorer.of(self.columns, self.settings.alpha or 1.0, len(self.classes))

    def _baseline(self, encoded: Encoded) -> Floats:
        return np.asarray(
            self.scorer.baseline(encoded) + self.stats.log_shares(self.settings.class_alpha)
        )

    def _encoded(self, inputs: Batch) -> Encoded:
        encoded = self.settings.encode(inputs, self._values.terms.find)
        for doubt in scoring_doubts(self.columns, encoded):
            warn(doubt)
        return encoded

    def scores(self, inputs: Batch) -> Floats:
        scorer, encoded = self.scorer, self._encoded(inputs)

        def score(rows: slice) -> Floats:
            piece = encoded.piece(rows)
            return sum((each for _, each in scorer.evidence(piece)), self._baseline(piece))

        runs = pieces(np.full(len(inputs), len(self.classes)), _SCORES_AT_ONCE)
        return np.concatenate(list(in_threads(score, runs)))

    def explain(self, inputs: Batch) -> Explanation:
        encoded = self._encoded(inputs)
        terms = ((name, scores[0]) for name, scores in self.scorer.evidence(encoded))
        return Explanation.of(self.classes, self._baseline(encoded)[0], terms)

    def telling(self, top: int) -> pa.Table:
        described = [each.described(self._values) for each in self.columns if each.view_count]
        names = [name for some, _ in described for name in some]
        nothing = csr_array((0, len(self.classes)), dtype=np.int64)
        cells = vstack([nothing, *(cells for _, cells in described)], format="csr")
        return telling_terms(
            cells, cells.sum(axis=1), self.classes, lambda ids: [names[at] for at in ids], top
        )

    def size(self) -> dict[str, int]:
        return {"columns": len(self.columns)}

    def doubts(self) -> list[str]:
        return list(training_doubts(self.columns, self._values))

    def column_table(self) -> pa.Table:
        """What each column was taken for, in the order of the training data."""
        by_name = {column.name: column for column in self.columns}
        columns = [by_name[name] for name in self.origin.inputs if name in by_name] or self.columns
        rows = int(self.stats.rows.sum())
        return pa.table(
            {
                "column": [column.name for column in columns],
                "type": [str(column.kind) for column in columns],
                "missing": [rows - int(column.filled.sum()) for column in columns],
            }
        )

    def _tune(self, sample: Sample) -> Tuning:
        return tune(
            self.columns, self.stats, self.stats.log_shares(self.settings.class_alpha), sample
        )

    def _read_tuning(self, saved: Saved) -> Tuning:
        shapes = {"views": (len(self.settings.columns), VIEWS), "repeats": ()}
        return Tuning.from_saved(saved, shapes, by_class=True)

    def _fault(self, stats: Stats) -> str | None:
        if any(np.any(column.filled > stats.rows) for column in columns_of(self.settings, stats)):
            return "a column would have more values than there are rows"
        return None

    def _damage(self) -> str | None:
        width = len(self.settings.columns)
        if "sample" in self.stats.parts:
            sizes = np.diff(buffers(self.stats.parts["sample"].contents)[1])
            if np.any(sizes != 8 * width):
                return "its sample has rows of the wrong length"
        known = Terms.of(self._values.terms.strings()).columns < width
        return None if known.all() else "it counts a column that it does not have"
