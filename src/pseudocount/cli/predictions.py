"""The rows that `predict` writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.model import Model
from pseudocount.classify.sequence.model import DEFAULT_CONFIDENCE, SequenceModel
from pseudocount.classify.weights import softmax
from pseudocount.cli.inputs import Rows, Source, in_slices
from pseudocount.errors import warn
from pseudocount.files.batch import Batch
from pseudocount.files.sequences import Records

QIIME_COLUMNS = ["Feature ID", "Taxon", "Confidence"]


@dataclass(frozen=True)
class Predictor:
    model: Model[Any]
    source: Source
    top: int
    min_probability: float
    confidence: float | None

    def tables(self, batches: Iterable[Rows]) -> Iterator[pa.Table]:
        earlier: list[str] = []
        for rows in batches:
            if isinstance(rows, Records):
                names = rows.identifiers()
                _warn_of_repeats(rows, names, set(earlier))
                yield self._calls(rows, earlier := names)
            else:
                if np.any(np.diff(rows.rows) > 1):
                    warn(f"{rows.source} has blank rows, which get no answer. See --keep.")
                yield from (
                    self._labels(rows[each]) for each in in_slices(rows, len(self.model.classes))
                )

    def tables_in(self, path: str) -> list[pa.Table]:
        return list(self.tables(self.source.rows_in(path)))

    def _labels(self, rows: Batch) -> pa.Table:
        shares = softmax(self.model.scores(self.source.inputs(rows)))
        order = shares.argmax(axis=1)[:, None]
        if self.top > 1:
            order = np.argsort(-shares, axis=1, kind="stable")[:, : self.top]
        classes, columns = pa.array(self.model.classes), {}
        for place, chosen in enumerate(order.T, 1):
            probabilities, suffix = shares[np.arange(len(rows)), chosen], f"_{place}" * (place > 1)
            abstains = probabilities < self.min_probability * (place == 1)
            columns[f"label{suffix}"] = classes.take(pa.array(chosen, mask=abstains))
            columns[f"probability{suffix}"] = probabilities
        kept = {
            f"input_{name}" if name in columns else name: arrow.utf8_ltrim(rows.text(name), " ")
            for name in self.source.keep
        }
        return pa.table(kept | columns)

    def _calls(self, reads: Records, names: list[str]) -> pa.Table:
        assert isinstance(self.model, SequenceModel)
        placed = self.model.place(reads)
        called = placed.depths(DEFAULT_CONFIDENCE if self.confidence is None else self.confidence)
        whole = placed.depths(0)
        columns = [names, self.model.names(placed.taxa, called), placed.at(called)]
        columns += [self.model.names(placed.taxa, whole), placed.at(whole)]
        return pa.table(columns, [*QIIME_COLUMNS, "label", "probability"])


def _warn_of_repeats(reads: Records, names: list[str], seen: set[str]) -> None:
    """Only among nearby reads, so that memory does not grow with the file."""
    for index, name in enumerate(names):
        if name in seen:
            warn(str(reads.error(index, "an earlier record has the same identifier.")))
            return
        seen.add(name)
