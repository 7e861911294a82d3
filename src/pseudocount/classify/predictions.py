"""Each row's likeliest labels, as tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from scipy.special import softmax

from pseudocount.classify.evaluation import in_slices
from pseudocount.classify.model import Classifier
from pseudocount.errors import warn
from pseudocount.io.batch import Batch


@dataclass(frozen=True)
class Labeller:
    model: Classifier[Any]
    keep: Sequence[str]
    top: int
    min_probability: float

    def __call__(self, batches: Iterable[Batch]) -> Iterator[pa.Table]:
        for batch in batches:
            if np.any(np.diff(batch.rows) > 1):
                skipped = "repeated headers or blank rows"
                warn(f"{batch.source} has {skipped}, which get no answer. See `keep=`.")
            for rows in in_slices(len(batch), len(self.model.classes)):
                yield self._labels(batch[rows])

    def _labels(self, rows: Batch) -> pa.Table:
        shares = softmax(self.model.scores(rows), axis=1)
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
            for name in self.keep
        }
        return pa.table(kept | columns)
