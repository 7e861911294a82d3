"""Keeping each column to one currency over all of a source's batches, files and parts."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch, mixed_currencies
from pseudocount.io.options import Wanted
from pseudocount.io.steps import Step


@dataclass(frozen=True)
class SignsRead:
    """The sign of each column of amounts, in one part of the data."""

    by_column: dict[str, str]

    def __add__(self, other: "SignsRead") -> "SignsRead":
        for name, sign in other.by_column.items():
            if (own := self.by_column.get(name, sign)) != sign:
                raise InputError(f"In the data, {mixed_currencies(name, own, sign)}")
        return SignsRead(self.by_column | other.by_column)


class OneCurrency(Step):
    """Gives the batches one record of signs, which they fill as their numbers are read."""

    def __call__(
        self, batches: Iterable[Batch], wanted: Wanted
    ) -> Generator[Batch, None, SignsRead]:
        signs: dict[str, str] = {}
        yield from (batch.with_signs(signs) for batch in batches)
        return SignsRead(signs)
