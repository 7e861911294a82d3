"""Plain naive Bayes on a table: Student-t for numbers, and Dirichlet for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pseudocount.classify.features.base import Evidence
from pseudocount.classify.features.columns.cells import ColumnShare, Encoded, missing
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.textbook import categorical_alpha, categorical_scores


@dataclass(frozen=True)
class TextbookColumns:
    columns: Sequence[LearnedColumn]
    alpha: float

    @classmethod
    def of(cls, columns: Sequence[LearnedColumn], alpha: float | str) -> "TextbookColumns":
        discrete = [
            each for each in columns if each.kind in (ColumnType.CATEGORICAL, ColumnType.BOOLEAN)
        ]
        return cls(
            columns,
            categorical_alpha([each.cells[each.terms] for each in discrete], alpha),
        )

    def evidence(self, encoded: Encoded) -> Evidence:
        return Evidence(self._shares(encoded))

    def _shares(self, encoded: Encoded) -> Iterator[ColumnShare]:
        for column, numbers, ids in zip(self.columns, encoded.numbers, encoded.ids, strict=True):
            if column.kind is ColumnType.NUMERIC:
                yield ColumnShare(column.name, column.log_density(numbers))
            elif column.view_count:
                scores = categorical_scores(
                    column.counts_of(ids), column.filled, len(column.terms), self.alpha
                )
                yield ColumnShare(column.name, scores * ~missing(numbers)[:, None])
