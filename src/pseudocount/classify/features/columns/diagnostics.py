"""Signs that a table was not read as its user meant, in words."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.classify.features.columns.cells import ColumnEncoder, Encoded, missing, term_texts
from pseudocount.classify.features.columns.columns import ColumnType, LearnedColumn
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.errors import InputError
from pseudocount.formats import counted, tallied
from pseudocount.io.lookalikes import lookalikes

_WORDS_IN_A_SENTENCE = 6
"""Values that average this many words look like free text."""
_WORDS_IN_A_PHRASE = 3
"""More than most names have."""
_IDENTIFIER = r"(?i:(?<![a-z])(id|index|idx|row|key|no|nr|number|unnamed)(?![a-z])|id$)|^\d*$"
_AMOUNT = r"[-+]?\d[\d.,]* ?[^\W\d]+"
_MANY = 20
"""The fewest values on which to base a warning."""


def training_warnings(
    columns: Sequence[LearnedColumn], values: TermCounts, settings: ColumnEncoder, any_derived: bool
) -> Iterator[str]:
    used = [column for column in columns if column.view_count and not column.dates]
    for column in columns:
        if column.name in settings.numeric and len(column.terms) and not len(column.bins):
            word = term_texts(values.terms.strings(column.terms[:1]))[0]
            raise InputError(
                f"Column {column.name!r} has words, such as {word[:40]!r}, and no number. "
                "Check `numeric=`."
            )
        if column.name in settings.date and len(column.terms) > 1 and not column.dates:
            yield (
                f"Column {column.name!r} was not read as dates. Write them as 2026-01-31 14:30, or "
                "say how they are written with `date_format=`."
            )
        elif column.dates and column.dates.doubt and (any_derived or column.name in settings.date):
            yield column.dates.doubt
        elif column.kind is ColumnType.IDENTIFIER and not column.dates:
            yield from _left_out(column, values)
    if settings.date_format and not any(each.dates and each.dates.as_told for each in columns):
        yield (
            f"No column fits `date_format=` {settings.date_format!r}. If the dates look like "
            "numbers, name their column with `date=`."
        )
    if not (used or any_derived):
        yield (
            "No column is of any use: each is empty, constant or an identifier. "
            "For free text, train with `text=COL`."
        )
    named = not all(column.name.isdecimal() for column in columns)
    own_names = 0
    for column in used:
        name = column.name
        bins, others = np.split(column.terms, [len(column.bins)])
        spelled = texts = term_texts(values.terms.strings(others))
        if named and name.lstrip("-")[:1].isdigit():  # bins are many, and slow to spell
            spelled = term_texts(values.terms.strings(bins)) + texts
        own_names += name in spelled or name.lower() in spelled
        if column.kind is ColumnType.NUMERIC and texts:
            sizes = np.rint(column.cells[others].sum(axis=1)).astype(np.int64).tolist()
            found = Counter(dict(zip(texts, sizes, strict=True)))
            yield (
                f"Column {name!r} is numeric, but {counted(found.total(), 'cell')} of text in it "
                f"had no number: {tallied(found)}. If they are categories, use `categorical=`."
            )
        elif column.kind is ColumnType.NUMERIC and named and name in ("1", "Unnamed: 0"):
            yield f"Column {name!r} has no name. If it only numbers the rows, `drop=` it."
        elif (
            len(texts) >= _MANY and np.mean([len(t.split()) for t in texts]) >= _WORDS_IN_A_SENTENCE
        ):
            yield f"Each text in column {name!r} is one category. To count its words, use `text=`."
        elif len(texts) >= _MANY and _are_amounts(texts) and name not in settings.categorical:
            yield (
                f"Each value in column {name!r}, such as {texts[0][:40]!r}, is one category. If "
                "they are amounts, write them all in one unit. If not, name it with `categorical=`."
            )
        elif remark := lookalikes(pa.array(texts, pa.large_string())):
            yield f"In column {name!r}, {remark}. They are two categories."
    if named and 2 * own_names > len(used):
        yield "The column names look like data. If there is no header, pass `no_header=True`."


def _left_out(column: LearnedColumn, values: TermCounts) -> Iterator[str]:
    """Of a column taken for an identifier, unless it is named like one."""
    if re.search(_IDENTIFIER, column.name):
        return
    opening = f"Column {column.name!r} was left out, since every row has its own value."
    if len(column.bins) == len(column.terms):
        yield f"{opening} If they are ranks or amounts, name it with `numeric=`."
        return
    texts = term_texts(values.terms.strings(column.terms))
    if np.mean([len(text.split()) for text in texts]) >= _WORDS_IN_A_PHRASE:
        yield f"{opening} To count its words, name it with `text=`."
    elif _are_amounts(texts):
        yield f"{opening} If they are amounts, write them in one unit, or else `drop=` it."


def _are_amounts(texts: Sequence[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(_AMOUNT, text)) for text in texts) > len(texts)


def scoring_warnings(
    columns: Sequence[LearnedColumn],
    encoded: Encoded,
    respelled: Callable[[int, NDArray[np.bool_]], bool],
) -> Iterator[str]:
    """An unseen category is ordinary, unless it is all but a learned one or there is no other.

    `respelled` says whether some cells of a column look like its learned categories.
    """
    for at, (column, numbers, ids) in enumerate(
        zip(columns, encoded.numbers, encoded.ids, strict=True)
    ):
        unknown = (ids < 0) & ~missing(numbers)
        if column.dates:
            if (unknown & np.isnan(encoded.seconds[at])).any():
                form = "unit" if column.has_unit else "date format"
                yield f"Column {column.name!r} has values that are not in its training {form}."
        elif column.kind is ColumnType.NUMERIC and (unknown & np.isnan(numbers)).any():
            yield f"Column {column.name!r} is numeric, so text in it is taken as missing."
        elif (column.kind is ColumnType.BOOLEAN and unknown.any()) or (
            column.kind is ColumnType.CATEGORICAL
            and unknown.any()
            and ((unknown.sum() >= _MANY and ids.max() < 0) or respelled(at, unknown))
        ):
            yield (
                f"Column {column.name!r} has values that the model never saw, which count as "
                "missing. Are they spelled as in training?"
            )
