"""The columns that a regression predicts from: numbers, and categories."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.io.batch import Batch
from pseudocount.metrics.cells import finite_numbers, refuse
from pseudocount.numerics.arrays import Floats, Ints, Mask

MOST_LABELS = 60
MOST_COEFFICIENTS = 100

_MOST_HELD = 16
"""How many batches may wait for a column's first value: about 64 MB of a file."""


@dataclass(frozen=True)
class Predictor:
    """A column of numbers, or a category with an indicator for each label but its baseline."""

    name: str
    baseline: str | None = None
    labels: Sequence[str] = ()

    @property
    def width(self) -> int:
        return 1 if self.baseline is None else len(self.labels)

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={label}" for label in self.labels] or [self.name]

    def encode(self, batch: Batch) -> Floats:
        """Its columns of the design matrix for new rows, NaN where a cell is missing."""
        if self.baseline is None:
            return finite_numbers(batch, self.name)[:, None]
        labels, codes = coded(batch, self.name)
        known = {label: at for at, label in enumerate([*self.labels, self.baseline])}
        places = np.array([*(known.get(label, -1) for label in labels), -1])[codes]
        fault = f"in column {self.name!r} was not among the labels that were fitted."
        refuse(
            batch,
            (places < 0) & (codes >= 0),
            lambda at: f"{shortened(labels[codes[at]])!r} {fault}",
        )
        return np.where(codes[:, None] < 0, np.nan, places[:, None] == np.arange(self.width))


def is_category(batch: Batch, name: str) -> bool:
    """Whether words outnumber numbers. A word among numbers is a missing cell."""
    values, words = batch.numbers_and_others(name)
    if words.sum() <= np.sum(~np.isnan(values)):
        return False
    return not all(label.startswith("<") for label in _words(batch, name, words))


def _words(batch: Batch, name: str, words: Mask) -> list[str]:
    return [cell.strip() for cell in batch.text(name).filter(words).unique().to_pylist()]


def coded(batch: Batch, name: str) -> tuple[list[str], Ints]:
    """A category's labels, and each row's place among them, which is −1 if it has none."""
    cells = batch.codes(name, categories=True)
    labels, codes = cells.dictionary.to_pylist(), np.asarray(cells.indices.fill_null(-1))
    missing = np.array([*(label is None for label in labels), True])
    return labels, np.where(missing[codes], -1, codes)


def find_categories(
    batches: Iterable[Batch], names: Sequence[str], categorical: Collection[str]
) -> tuple[list[str], Iterator[Batch]]:
    """Those that are categories in the first batch where each has a value; and all the batches."""
    rest, held, categories = iter(batches), [], []
    for batch in islice(rest, _MOST_HELD):
        held.append(batch)
        categories = [name for name in names if name in categorical or is_category(batch, name)]
        numbers = (name for name in names if name not in categories)
        if not any(np.isnan(batch.numbers_and_others(name)[0]).all() for name in numbers):
            break
    return categories, chain(held, rest)


def check_width(numbers: int, labels: Mapping[str, Collection[str]], option: str) -> None:
    """Refuse too many labels in a category, or coefficients in all. `option` named the columns."""
    for name, own in labels.items():
        if len(own) > MOST_LABELS:
            raise InputError(
                f"Column {name!r} has over {MOST_LABELS} different labels, such as "
                f"{shortened(list(own)[MOST_LABELS])!r}, which is too many for a category. Group "
                f"them or turn them into numbers in `query=`, or leave it out of `{option}=`."
            )
    if numbers + sum(len(own) - 1 for own in labels.values()) > MOST_COEFFICIENTS:
        widest = max(labels, key=lambda name: len(labels[name]))
        raise InputError(
            f"The columns need over {MOST_COEFFICIENTS} coefficients, which is the limit. "
            f"Column {widest!r} has the most labels; group them, or leave it out of `{option}=`."
        )


def category_of(name: str, counts: Mapping[str, float]) -> Predictor:
    """Its baseline is its commonest label, or the first of those in order."""
    baseline = max(sorted(counts), key=counts.__getitem__)
    return Predictor(name, baseline, sorted(counts.keys() - {baseline}))


def places_of(predictors: Sequence[Predictor]) -> list[Ints]:
    """Each predictor's columns in the design matrix."""
    ends = np.cumsum([each.width for each in predictors])
    return np.split(np.arange(ends[-1]), ends[:-1])
