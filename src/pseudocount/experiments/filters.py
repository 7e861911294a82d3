"""Which rows count: a metric's filter when it is a table of values, and arms that are left out."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError, warn
from pseudocount.formats import counted, shortened, suggestion
from pseudocount.io.batch import Batch
from pseudocount.io.lookalikes import likeness, likenesses
from pseudocount.io.options import Wanted
from pseudocount.io.spelling import label_of
from pseudocount.io.sql import Condition
from pseudocount.io.steps import Step
from pseudocount.numerics.arrays import Mask

_SYNONYMS = {"true": "1", "1": "true", "false": "0", "0": "false"}
"""Some formats have no booleans."""
_MOST_REMEMBERED = 1000
"""The labels of a column that are kept, to suggest one for a misspelt filter."""


def is_among(labels: pa.Array, wanted: Iterable[str]) -> Mask:
    spellings = [each for label in wanted for each in (label, _SYNONYMS.get(label, label))]
    return np.asarray(arrow.is_in(labels, pa.array(spellings, labels.type)))


@dataclass(frozen=True)
class Among:
    """A row counts if each of these columns has one of its labels. It needs no SQL."""

    labels: tuple[tuple[str, tuple[str, ...]], ...]
    place: str = field(compare=False)
    """What errors call it."""

    @classmethod
    def of(cls, given: Mapping[str, object], place: str) -> Self:
        values = (each if isinstance(each, tuple) else (each,) for each in given.values())
        labels = (tuple(map(label_of, each)) for each in values)
        return cls(tuple(zip(given, labels, strict=True)), place)

    @property
    def required(self) -> dict[str, str]:
        return {column: f"{self.place}.{column}" for column, _ in self.labels}

    def holds(self, batch: Batch) -> Mask:
        keep = np.ones(len(batch), np.bool_)
        for column, wanted in self.labels:
            codes = batch.codes(column)
            found = np.append(is_among(codes.dictionary, wanted), False)
            keep &= found[np.asarray(codes.indices.fill_null(-1), np.intp)]
        return keep


class SeenLabels:
    """Watches the filters' columns go by, for values that never come or come misspelt."""

    def __init__(self, filters: Iterable[object]) -> None:
        self._filters = [each for each in filters if isinstance(each, Among)]
        self._wanted: dict[str, set[str]] = {}
        for column, labels in (pair for each in self._filters for pair in each.labels):
            self._wanted.setdefault(column, set()).update(labels)
        self._seen: dict[str, set[str]] = {column: set() for column in self._wanted}

    def __add__(self, other: "SeenLabels") -> "SeenLabels":
        both = SeenLabels(self._filters)
        both._seen = {column: seen | other._seen[column] for column, seen in self._seen.items()}
        return both

    def see(self, batch: Batch) -> None:
        for column in self._wanted.keys() & batch.columns.keys():
            labels = batch.codes(column).dictionary.drop_null()
            wanted, seen = self._wanted[column], self._seen[column]
            alike = is_among(likeness(labels), likenesses(pa.array(list(wanted))))
            seen.update(labels.filter(alike).to_pylist())
            if len(seen) < _MOST_REMEMBERED:
                seen.update(labels[:_MOST_REMEMBERED].to_pylist())

    def warn(self) -> None:
        for where in self._filters:
            for column, labels in where.labels:
                key, seen = where.required[column], self._seen[column]
                for label in labels:
                    others = pa.array(list(seen - {*labels}), pa.string())
                    alike = others.filter(is_among(likeness(others), likenesses(pa.array([label]))))
                    if not {label, _SYNONYMS.get(label)} & seen:
                        warn(f"{key}: no row has {label!r}.{suggestion(label, sorted(seen))}")
                    elif len(alike):
                        warn(
                            f"{key}: rows with {min(alike.to_pylist())!r} do not count "
                            f"as {label!r}. If they should, list both."
                        )


@dataclass(frozen=True)
class ReviewFilters(Step):
    filters: Sequence[object]

    def __call__(
        self, batches: Iterable[Batch], wanted: Wanted
    ) -> Generator[Batch, None, SeenLabels]:
        seen = SeenLabels(self.filters)
        for batch in batches:
            seen.see(batch)
            yield batch
        return seen

    def finish(self, tally: SeenLabels) -> None:
        tally.warn()


@dataclass(frozen=True)
class ExcludeArms(Step):
    """As the rows are read, so that these arms have no part in any figure."""

    by: str
    arms: Sequence[str]

    def __call__(
        self, batches: Iterable[Batch], wanted: Wanted
    ) -> Generator[Batch, None, Counter[str]]:
        rows = Counter[str]()
        for batch in batches:
            labels = batch.labels(self.by)
            found = arrow.index_in(labels, pa.array(self.arms, labels.type))
            places = np.asarray(found.fill_null(-1))
            rows.update({arm: int(np.sum(places == at)) for at, arm in enumerate(self.arms)})
            if (places < 0).any():
                yield batch.filter(places < 0)
        return rows

    def finish(self, tally: Counter[str]) -> None:
        for arm in self.arms:
            if not tally[arm]:
                raise no_such_arm(self.by, arm)
            warn(f"Left out arm {shortened(arm)!r}, as asked: {counted(tally[arm], 'row')}.")


@dataclass(frozen=True)
class KeepMatching(Step):
    """For a test of one metric whose rows are summed by a model of its own."""

    where: Among | Condition

    def wanted(self, wanted: Wanted) -> Wanted:
        return replace(wanted, required=self.where.required | dict(wanted.required))

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Iterator[Batch]:
        return (batch.filter(self.where.holds(batch)) for batch in batches)


def no_such_arm(by: str, arm: str) -> InputError:
    return InputError(f"`exclude=` takes an arm of {by!r}, and {arm!r} is none.")
