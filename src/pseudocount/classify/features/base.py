"""What a feature block is. A classifier is a list of them, and one tuner.

A `Block` says what to count. Given the counts, its `Features` offer views of the evidence to the
tuner, and score rows under the weights that come back.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.fitting.findings import Suspect
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Tuning
from pseudocount.classify.fitting.views import LeftOut
from pseudocount.classify.statistics.class_stats import ClassStats, StatsPart
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints, Spans
from pseudocount.io.batch import Batch
from pseudocount.io.container import Arrays, Saved

Rows = Any
"""A block's own form of some rows. They can be sliced."""

PIECE = 2**19
"""The work that a thread takes at a time, in bytes of text: it stays in the processor's cache."""


class BlockCounter(Protocol):
    def read(self, batch: Batch) -> Rows:
        """Called for one batch at a time, in order."""

    def count(self, rows: Rows, classes: Ints, copies: Counts | None = None) -> Spans:
        """Count some rows, on any thread. Returns what a sample must keep of each."""

    def parts(self, classes: int) -> Mapping[str, StatsPart]: ...


class TermOdds(NamedTuple):
    """For each term of some rows, its share of the log odds between that row's two classes."""

    key: Hashable
    """Two with one key have the same terms in the same order, and add up."""
    rows: Ints
    log_odds: Floats
    names: Callable[[Ints], list[str]]
    """Of the terms at these places."""

    @classmethod
    def of_column(cls, name: str, log_odds: Floats) -> "TermOdds":
        return cls(name, np.arange(len(log_odds)), log_odds, lambda places: [name] * len(places))


class Share(Protocol):
    """Part of the scores of some rows."""

    def add_to(self, scores: Floats) -> None: ...

    def named(self) -> Iterable[tuple[str, Floats]]:
        """For one row, each term and its score for each class."""

    def contrasts(self, first: Ints, second: Ints) -> Iterable[TermOdds]:
        """For every row, the same terms' scores for its `first` class less its `second`."""


class NamedShare(NamedTuple):
    """A share under one name."""

    name: str
    scores: Floats

    def add_to(self, scores: Floats) -> None:
        scores += self.scores

    def named(self) -> list[tuple[str, Floats]]:
        return [(self.name, self.scores[0])]

    def contrasts(self, first: Ints, second: Ints) -> list[TermOdds]:
        rows = np.arange(len(first))
        return [TermOdds.of_column(self.name, self.scores[rows, first] - self.scores[rows, second])]


class Evidence(NamedTuple):
    shares: Iterable[Share]
    engaged: Floats | float = 0.0
    baseline: Floats | float = 0.0
    """The scores that belong to no term."""


class Scorer(Protocol):
    @property
    def alpha(self) -> float | None:
        """A textbook model's pseudocount."""

    def evidence(self, rows: Rows, removed: Counts) -> Evidence:
        """`removed` (rows × classes) copies of each row are first taken out of the counts."""


class Frozen(ABC):
    """A block's part of the predictor. It holds no training row, and no term that can be read."""

    @abstractmethod
    def read(self, batch: Batch) -> Rows:
        """Rows to score."""

    @abstractmethod
    def evidence(self, rows: Rows) -> Evidence: ...

    @abstractmethod
    def known_cells(self, rows: Rows) -> Floats:
        """2 × rows: how many of each row's words or cells the model knows, and how many it has."""

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        """For each column of dates, what turns its texts into seconds."""
        return {}

    @abstractmethod
    def packed(self) -> tuple[dict[str, Any], Arrays]:
        """Its header and arrays in NAME."""


class Live(Protocol):
    """A scorer that learns and scores one row at a time, at a cost that the row alone decides."""

    def read(self, row: Any) -> Rows:
        """From one text, a batch of one row, or for a table's columns a dict."""

    def learn(self, row: Rows, label: int) -> None: ...

    def add_to(self, row: Rows, scores: Floats) -> float:
        """Add its evidence to the 1 × classes of scores. Returns how engaged it is."""


class Features(ABC):
    """A block, with what has been counted for it."""

    block: "Block"
    """For counting further rows as these were."""

    @abstractmethod
    def read(self, batch: Batch) -> Rows:
        """Rows to score."""

    @abstractmethod
    def restore(self, contents: pa.Array) -> Rows:
        """Rows, from what the sample kept of them."""

    def log_chance(self, rows: Rows) -> Floats | float:
        """The log probability that a new row would equal each of these by chance."""
        return -np.inf

    @property
    @abstractmethod
    def view_count(self) -> int: ...

    @abstractmethod
    def left_out_views(self, rows: Rows, trials: LeftOutTrials, views: Floats) -> LeftOut:
        """Fill `views`, which is trials × classes × `view_count`."""

    @abstractmethod
    def fold_views(self, rows: Rows, trials: LeftOutTrials, views: Floats) -> LeftOut:
        """The same, had nothing been counted but the `copies` of these rows that `trials` has."""

    def near_copies(self, rows: Rows) -> Ints:
        """Pairs × 2 of rows that are nearly the same."""
        return np.zeros((0, 2), np.int64)

    def time_warnings(self) -> Iterator[str]:
        """Signs that the rows are related by time."""
        return iter(())

    def suspects(self, rows: Rows, labels: Ints) -> Iterator[Suspect]:
        """Its columns that may give these rows' labels away, or group related rows."""
        return iter(())

    def without(self, names: Collection[str], rows: Rows) -> tuple["Features", Rows]:
        """Itself and these rows, such that the columns of those names give no evidence."""
        return self, rows

    @abstractmethod
    def scorer(self, tuning: Tuning | None) -> Scorer:
        """Under the tuner's weights, or else as the textbook has it."""

    @abstractmethod
    def live(self, scorer: Any) -> Live:
        """From one of its own scorers, whose weights it keeps."""

    @abstractmethod
    def frozen(self, scorer: Any) -> Frozen:
        """Likewise."""

    def could_hold(self, rows: Rows, classes: Ints) -> NDArray[np.bool_]:
        """Whether the counts allow that each row was learned under its class."""
        return np.ones(len(classes), np.bool_)

    def diluted(self, tuning: Tuning, share: float) -> Tuning:
        """For when its rows become this share of all, and there is no sample to tune on."""
        return tuning

    def pruned(self, tuning: Tuning) -> Tuning:
        """Without the terms that it no longer knows."""
        return tuning

    @property
    def needed(self) -> list[str]:
        """The columns that take part in a prediction."""
        return []

    def top_terms(self, top: int, several: bool, sampled: pa.Array | None) -> pa.Table | None:
        """Among those that enough rows hold, as the counts or else the `sampled` rows show."""
        return None

    def nearest(self, row: Rows, sampled: pa.Array) -> list[tuple[int, float, str]]:
        """The place, similarity and text of the sampled rows that are most like this one."""
        return []

    @abstractmethod
    def size(self) -> dict[str, int]: ...

    def date_readers(self) -> dict[str, Callable[[pa.Array], Floats]]:
        """For each column of dates, what turns its texts into seconds."""
        return {}

    def column_types(self, classes: slice) -> dict[str, tuple[str, int]]:
        """What each column of a table was taken for, and how many of its cells were missing in
        these classes.
        """
        return {}

    def input_warnings(self) -> Iterator[str]:
        """What the user should know about how the inputs were taken."""
        return iter(())

    @abstractmethod
    def fault(self) -> str | None:
        """What is impossible about the counts, if anything."""

    @abstractmethod
    def damage(self, sampled: pa.Array | None) -> str | None:
        """What only a damaged file could hold, if anything, here or in its part of the sample."""


def recounted_stats(
    block: "Block", stats: ClassStats, rows_at: Callable[[Ints], Rows], copies: Counts
) -> ClassStats:
    """A block's stats for so many copies (rows × classes) of some sampled rows."""
    rows, classes = np.nonzero(copies)
    counter = block.counter()
    counter.count(rows_at(rows), classes, copies[rows, classes])
    return ClassStats(stats.classes, copies.sum(axis=0), counter.parts(len(stats.classes)))


class Block(ABC):
    @abstractmethod
    def parts(self) -> Mapping[str, type[StatsPart]]:
        """The parts of the stats that are this block's."""

    @abstractmethod
    def tuned_shapes(self) -> Mapping[str, tuple[int, ...]]:
        """The arrays that `LeftOut.tuned` gives."""

    @abstractmethod
    def costs(self, rows: Rows) -> Ints:
        """The work of each row, in the units of `PIECE`."""

    @abstractmethod
    def counter(self) -> BlockCounter: ...

    @abstractmethod
    def features(self, stats: ClassStats) -> Features: ...

    @abstractmethod
    def read_frozen(self, saved: Saved, classes: int) -> Frozen:
        """From what `Frozen.packed` gave."""

    def bounded(self, parts: Mapping[str, Any]) -> Mapping[str, Any]:
        """Any of its parts that must shrink to fit its budget of memory."""
        return {}
