"""Class labels: kept as given, numbered as they arrive, and checked for the usual mistakes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.classify.data.copies import MOST_ROWS, Counts, tidy
from pseudocount.counting.spans import Ints
from pseudocount.errors import InputError, warn
from pseudocount.formats import listed, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.lookalikes import lookalikes, looks_missing
from pseudocount.io.spelling import label_of

Label = str | int | float

MAX_CLASSES = 10_000
"""The limit for texts and tables."""
_SUSPICIOUSLY_MANY = 20
"""So many labels, none of them repeated, look like identifiers."""
_NUMBERS = 0.9
"""The share of an amount's values that are numbers. The rest are words such as "unknown"."""
_RARE = 3
"""A class of so few rows can hardly be learned."""


def in_order(labels: Iterable[Any]) -> tuple[Label, ...]:
    """The distinct labels, sorted."""
    distinct = set(labels)
    if not all(isinstance(label, str | int | float) for label in distinct):
        raise InputError("Labels must be strings, numbers or booleans.")
    try:
        return tuple(sorted(distinct))
    except TypeError:
        raise InputError("Labels must be all strings or all numbers, not some of each.") from None


def place_of(label: object, classes: Sequence[Label], option: str = "positive") -> int:
    """Where a label that a user named stands among the classes."""
    for spell in (str, label_of, lambda each: label_of(each).casefold()):
        if len(found := [at for at, c in enumerate(classes) if spell(c) == spell(label)]) == 1:
            return found[0]
    known = listed([repr(shortened(str(each), 30)) for each in classes], "or", 8)
    raise InputError(f"`{option}=` names {label!r}, and the model's labels are {known}.")


class LabelCodes:
    """Numbers the labels of a stream in order of arrival, and counts their rows."""

    def __init__(self, limit: int = MAX_CLASSES) -> None:
        self.codes: dict[Label, int] = {}
        self.rows: Counts = np.zeros(0, np.int64)
        self.heaviest = 1.0
        self._limit = limit

    def encode(self, labels: pa.Array, copies: Counts | None = None) -> Ints:
        if labels.null_count:
            row = int(self.rows.sum()) + arrow.index(labels.is_null(), True).as_py() + 1
            raise InputError(f"Row {row} has no label.")
        encoded = arrow.dictionary_encode(labels)
        known = [
            self.codes.setdefault(each, len(self.codes)) for each in encoded.dictionary.to_pylist()
        ]
        codes: Ints = np.array(known, np.int64)[np.asarray(encoded.indices)]
        self.rows = np.pad(self.rows, (0, len(self.codes) - len(self.rows)))
        self.rows = tidy(self.rows + np.bincount(codes, copies, len(self.codes)))
        if copies is not None:
            self.heaviest = float(copies.max(initial=self.heaviest))
        if self.rows.sum() > MOST_ROWS:
            raise InputError(f"The weights add up to over {MOST_ROWS:g}. Scale them down.")
        if len(self.codes) > self._limit:
            raise InputError(
                _not_classes(list(self.codes), self.rows)
                or f"There are over {self._limit:,} classes, which is the limit. Check `label=`."
            )
        return codes


def are_amounts(classes: Sequence[Label], rows: Counts) -> bool:
    """Whether the labels are numbers on a scale, so that new rows would keep bringing new ones.

    Numbers with a fraction are, if a tenth of them were seen once. Whole numbers may be codes, so
    they must have gaps, and most rows must have a rare one, leaving aside the commonest, such as 0.
    """
    if len(classes) < _SUSPICIOUSLY_MANY:
        return False
    cells = {"label": pa.array(map(str, classes), pa.string())}
    numbers = Batch("The labels", cells, np.arange(len(classes))).numbers_and_others("label")[0]
    known = np.isfinite(numbers)
    if known.mean() < _NUMBERS:
        return False
    numbers, rows = numbers[known], np.sort(rows[known])[:-1]
    if np.mean(numbers % 1 != 0) > 0.25:
        return bool(np.mean(rows <= 1) >= 0.1)
    has_gaps = np.ptp(numbers) > 2 * len(numbers)
    return bool(has_gaps and rows[0] <= 1 and rows[rows <= _RARE].sum() > rows.sum() / 2)


def _not_classes(classes: Sequence[Label], rows: Ints) -> str | None:
    if are_amounts(classes, rows):
        return (
            f"The label has {len(classes):,} different numbers, so it looks like an amount or an "
            "identifier. To predict an amount, use `curve`; otherwise check `label=`."
        )
    if len(rows) < _SUSPICIOUSLY_MANY or rows.max() > 1:
        return None
    return (
        f"The label has a different value on every one of {len(rows):,} rows, so it looks like an "
        "identifier or the text itself. Check `label=`."
    )


def mistake_in(classes: Sequence[Label], rows: Ints) -> str | None:
    """Why these classes are probably not what the user meant to train on."""
    if len(classes) == 1:
        return (
            f"Every row has the label {classes[0]!r}, and a classifier needs two classes. "
            "Check `label=`."
        )
    return _not_classes(classes, rows)


def warn_of_lookalikes(classes: Sequence[Label]) -> None:
    labels = pa.array(map(str, classes), pa.large_string())
    if label := looks_missing(labels):
        warn(f"{label!r} is taken as a class. If it means that there is no label, empty its cells.")
    if remark := lookalikes(labels):
        warn(f"The labels {remark}; they are two classes.")
