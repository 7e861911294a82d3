"""Plain naive Bayes on a table: Student-t for numbers, and Dirichlet for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pseudocount.classify.table.cells import Encoded, missing
from pseudocount.classify.table.columns import Column, Kind
from pseudocount.classify.textbook import categorical_alpha, categorical_scores
from pseudocount.classify.weights import Floats


@dataclass(frozen=True)
class PlainScorer:
    columns: Sequence[Column]
    alpha: float
    classes: int

    @classmethod
    def of(cls, columns: Sequence[Column], alpha: float | str, classes: int) -> "PlainScorer":
        discrete = [each for each in columns if each.kind in (Kind.CATEGORICAL, Kind.BOOLEAN)]
        return cls(
            columns,
            categorical_alpha([each.cells[each.terms] for each in discrete], alpha),
            classes,
        )

    def baseline(self, encoded: Encoded) -> Floats:
        return np.zeros((encoded.ids.shape[1], self.classes))

    def evidence(self, encoded: Encoded) -> Iterator[tuple[str, Floats]]:
        """Each useful column's scores, rows × classes."""
        for column, numbers, ids in zip(self.columns, *encoded, strict=True):
            if column.kind is Kind.NUMERIC:
                yield column.name, column.log_density(numbers)
            elif column.view_count:
                scores = categorical_scores(
                    column.counts_of(ids), column.filled, len(column.terms), self.alpha
                )
                yield column.name, scores * ~missing(numbers)[:, None]
