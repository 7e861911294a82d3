"""Keeping the rows that meet a condition.

A column that is compared with a number must hold numbers, and one compared with a date, dates.
Among numbers, a cell with no digit is NULL, with a note, and ``47%`` is 0.47; any other cell that
does not fit is an error. The condition chooses among the rows of the main input or of its query,
and not among those of other files, such as a taxonomy.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted, plain_name
from pseudocount.io.sql import Condition
from pseudocount.io.steps import Step


@dataclass(frozen=True)
class Where(Step):
    """The rows that are kept have their own numbers, and their cells as they were written."""

    condition: Condition
    source: str

    def wanted(self, wanted: Wanted) -> Wanted:
        return replace(wanted, required={**wanted.required, **self._added(wanted)})

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Generator[Batch, None, int]:
        added, kept = self._added(wanted), 0
        for batch in batches:
            if (holds := self.condition.holds(batch)).any():
                kept += int(holds.sum())
                columns = {name: each for name, each in batch.columns.items() if name not in added}
                yield replace(batch, columns=columns).filter(holds)
        return kept

    def finish(self, tally: int) -> None:
        if not tally:
            raise InputError(
                f"`where=` keeps no row of {self.source}. Check its values: text must match "
                "exactly, in letter case too, and an empty cell meets only IS NULL."
            )

    def _added(self, wanted: Wanted) -> dict[str, str]:
        """The columns that are read for the condition alone."""
        if wanted.rest:
            return {}
        asked = set(map(plain_name, (*wanted.required, *wanted.optional)))
        required = self.condition.required
        return {name: required[name] for name in required if plain_name(name) not in asked}
