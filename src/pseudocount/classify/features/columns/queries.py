"""A query's cells, taken as the model's columns would have them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from pseudocount.classify.features.columns.cells import (
    ColumnEncoder,
    Encoded,
    number_terms,
    text_keys,
    text_terms,
)
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.features.columns.dates import Dates
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.hashed import HashedTerms
from pseudocount.counting.spans import Spans
from pseudocount.counting.vocabulary import Vocabulary
from pseudocount.io.batch import Batch


class Known(Protocol):
    """The values that a model has learned."""

    @property
    def terms(self) -> Vocabulary | HashedTerms: ...


def read_query(
    encoder: ColumnEncoder,
    columns: Sequence[LearnedColumn],
    values: Known,
    batch: Batch,
    *,
    within_range: bool,
) -> Encoded:
    encoded = encoder.encode(batch, values.terms.find)
    unify_booleans(columns, values, encoded)
    pairs = enumerate(zip(columns, encoded.numbers, strict=True))
    encoded = replace(encoded, beyond={at: each.beyond_range(own) for at, (each, own) in pairs})
    if within_range:
        keep_in_range(columns, values, encoded)
    return with_dates(encoder, columns, batch, encoded)


def with_dates(
    encoder: ColumnEncoder, columns: Sequence[LearnedColumn], batch: Batch, encoded: Encoded
) -> Encoded:
    dated = {at: each.dates for at, each in enumerate(columns) if each.dates}
    names = encoder.find(batch) if dated else {}
    seconds = {at: seconds_in(batch, names.get(at), own) for at, own in dated.items()}
    return replace(encoded, seconds=seconds)


def unify_booleans(columns: Sequence[LearnedColumn], values: Known, encoded: Encoded) -> None:
    """Yes, true and 1 are whichever of them a column of booleans was trained on."""
    for at, column in enumerate(columns):
        if column.kind is ColumnType.BOOLEAN and (unknown := encoded.ids[at] < 0).any():
            for number, words in (0.0, ["no", "false"]), (1.0, ["yes", "true"]):
                terms = Spans.of(text_terms(at, pa.array(words)))
                digit = np.array([number])
                keys = np.append(text_keys(terms), digit.view(np.uint64))
                ids = np.append(
                    values.terms.find(terms), values.terms.find(number_terms(at, digit))
                )
                bits = encoded.numbers[at].view(np.uint64)
                if ids.max() >= 0:
                    alike = unknown & np.isin(bits, keys)
                    bits[alike], encoded.ids[at, alike] = keys[ids.argmax()], ids.max()


def keep_in_range(columns: Sequence[LearnedColumn], values: Known, encoded: Encoded) -> None:
    for at, column in enumerate(columns):
        numbers = column.within_range(encoded.numbers[at])
        if (moved := np.abs(numbers - encoded.numbers[at]) > 0).any():
            encoded.numbers[at, moved] = numbers[moved]
            encoded.ids[at, moved] = values.terms.find(number_terms(at, numbers[moved]))


def seconds_in(batch: Batch, name: str | None, dates: Dates) -> Floats:
    """A query's dates are in the form that training had, or else have the year first."""
    if name is None:
        return np.full(len(batch), np.nan)
    cells = batch.codes(name)
    seconds: Floats = np.append(dates.form.seconds(cells.dictionary), np.nan)
    return seconds.take(np.asarray(cells.indices.fill_null(-1), np.intp))
