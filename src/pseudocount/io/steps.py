"""Changing a source's batches on their way from the reader to whatever counts them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted


class Step(ABC):
    """What `Source.mapped` takes.

    On a cluster, a copy of the step maps each part of the data. So what a step learns of the rows
    comes back as a tally: `__call__` is a generator that returns one, the parts' tallies are added
    with ``+``, and `finish` is given their sum.
    """

    IN_PARTS: ClassVar[bool] = True
    """False if a row depends on others. All the rows are then read in this process, in order."""

    def wanted(self, wanted: Wanted) -> Wanted:
        """The columns that it needs from below, given those that are asked of it."""
        return wanted

    @abstractmethod
    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Iterator[Batch]:
        """Its own batches, from those below. `wanted` is what is asked of it."""

    def finish(self, tally: Any) -> None:  # noqa: B027 (most steps keep no tally)
        """Called in the user's process after the last row, if `__call__` returned a tally."""


@dataclass(frozen=True)
class StepTallies:
    """Each step's tally, by its place in the pipeline."""

    by_step: dict[int, Any]

    def __add__(self, other: "StepTallies") -> "StepTallies":
        both = self.by_step.keys() & other.by_step.keys()
        sums = {at: self.by_step[at] + other.by_step[at] for at in both}
        return StepTallies(self.by_step | other.by_step | sums)


@dataclass(frozen=True)
class Tallied:
    """What was counted in a part of the data, and the steps' tallies of that part."""

    counted: Any
    tallies: StepTallies

    def __add__(self, other: "Tallied") -> "Tallied":
        return Tallied(self.counted + other.counted, self.tallies + other.tallies)


class Pipeline:
    """Steps, from the reader's end on. The reader is to be asked for the columns `to_read`."""

    def __init__(self, steps: Sequence[Step], wanted: Wanted) -> None:
        self._stages: list[tuple[Step, Wanted]] = []
        for step in reversed(steps):
            self._stages.insert(0, (step, wanted))
            wanted = step.wanted(wanted)
        self.to_read = wanted

    def run(self, batches: Iterable[Batch]) -> tuple[Iterable[Batch], StepTallies]:
        """The mapped batches, and tallies that are filled once those have all been taken."""
        tallies = StepTallies({})

        def stage(at: int, below: Iterable[Batch]) -> Iterator[Batch]:
            step, wanted = self._stages[at]
            tally: Any = yield from step(below, wanted)  # type: ignore[func-returns-value]
            if tally is not None:
                tallies.by_step[at] = tally

        for at in range(len(self._stages)):
            batches = stage(at, batches)
        return batches, tallies

    def finish(self, tallies: StepTallies) -> None:
        for at in sorted(tallies.by_step):
            self._stages[at][0].finish(tallies.by_step[at])
