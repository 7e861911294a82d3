"""Each row's labels, the least costly first, as tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.classify.data.label_sets import as_lists
from pseudocount.classify.data.labels import place_of
from pseudocount.classify.data.slices import in_slices
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.prediction_sets import Sets
from pseudocount.classify.prediction.reasons import reasons_for
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch


@dataclass(frozen=True)
class Labeller:
    model: BlockClassifier
    keep: Sequence[str]
    top: int
    min_probability: float
    shift: Floats | None = None
    sets: Sets | None = None
    known: bool = False
    positive: str | None = None
    threshold: float | None = None
    reasons: int | None = None
    filtered: bool = False
    """Whether the user chose the rows, so that gaps between them are no surprise."""

    def __post_init__(self) -> None:
        if self.sets and self.shift is not None:
            raise InputError(
                "`coverage=` holds for the training mix of classes. Drop `class_shares=`."
            )
        if self.model.several and self.top > 1:
            raise InputError(
                "`top=` is for one label a row. Lower `threshold=` to get more labels."
            )
        if self.threshold is not None and self.positive is None and not self.model.several:
            raise InputError("`threshold=` is for the label that `positive=` names.")

    def __call__(self, batches: Iterable[Batch]) -> Iterator[pa.Table]:
        for batch in batches:
            if not self.filtered and np.any(np.diff(batch.rows) > 1):
                skipped = "repeated headers or blank rows"
                warn(
                    f"{batch.source} has {skipped}, which get no prediction. "
                    "Use `keep=` to match predictions to rows."
                )
            for rows in in_slices(len(batch), len(self.model.classes)):
                yield self._labels(batch[rows])

    def _ranked(self, shares: Floats) -> Floats:
        """A row's label is the one that has most of this."""
        ranked = shares * self.model.costs.of_labels(self.model.labels)
        if self.threshold is not None and not self.model.several:
            at = place_of(self.positive, self.model.labels)
            ranked[:, at] = np.where(shares[:, at] >= self.threshold, np.inf, -1)
        return ranked

    def _chosen(self, shares: Floats, blank: NDArray[np.bool_]) -> dict[str, Any]:
        ranked, classes, columns = self._ranked(shares), pa.array(self.model.labels), {}
        order = ranked.argmax(axis=1)[:, None]
        if self.top > 1:
            order = np.argsort(-ranked, axis=1, kind="stable")[:, : self.top]
        for place, chosen in enumerate(order.T, 1):
            probabilities = shares[np.arange(len(shares)), chosen]
            suffix = f"_{place}" if place > 1 else ""
            abstains = (blank | (probabilities < self.min_probability)) & (place == 1)
            columns[f"label{suffix}"] = classes.take(pa.array(chosen, mask=abstains))
            columns[f"probability{suffix}"] = probabilities
        if self.sets:
            columns["labels"] = as_lists(classes, self.sets.of(shares), shares)
        return columns

    def _present(self, shares: Floats, blank: NDArray[np.bool_]) -> dict[str, Any]:
        least = np.full(shares.shape[1], 0.5)
        if self.threshold is not None:
            at = (
                slice(None) if self.positive is None else place_of(self.positive, self.model.labels)
            )
            least[at] = self.threshold
        chosen = (shares >= np.maximum(least, self.min_probability)) & ~blank[:, None]
        lists = as_lists(pa.array(self.model.labels, pa.string()), chosen, shares)
        descending = -np.sort(np.where(chosen, -shares, 1), axis=1)
        return {
            "labels": lists,
            "probabilities": pa.ListArray.from_arrays(lists.offsets, descending[descending >= 0]),
        }

    def _labels(self, rows: Batch) -> pa.Table:
        model = self.model
        known = np.ones(len(rows))
        scores = model.scores(rows)
        shares = np.exp(
            model.log_probabilities(scores if self.shift is None else scores + self.shift)
        )
        if self.known or self.min_probability:
            known = model.known_shares(rows)
        blank = (known == 0) & (self.min_probability > 0)
        columns = (self._present if model.several else self._chosen)(shares, blank)
        if self.positive is not None:
            columns["prob_positive"] = shares[:, place_of(self.positive, model.labels)]
        if self.known:
            columns["known"] = known
        if self.reasons:
            chosen = self._ranked(shares).argmax(axis=1)
            columns["reasons"] = reasons_for(model, rows, scores, chosen, self.reasons)
        kept = {
            f"input_{name}" if name in columns else name: arrow.utf8_ltrim(rows.text(name), " ")
            for name in self.keep
        }
        return pa.table(kept | columns)
