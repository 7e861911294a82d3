"""Which sampled rows are scored leave-one-out, and what is left out for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints

RARE = 0.05
"""A row that chance would give fewer copies of than this has only true duplicates."""
SCALE = 5.0
"""Brings a fitted class indicator to about the size of a log odds."""
_FEWEST = 10
"""The distinct rows needed to judge whether the whole set was learned several times."""
_USUAL = 0.8
"""A row's copies are capped at this quantile of those in its class."""


class LeftOutTrials(NamedTuple):
    """Sampled rows to score as if they had never been seen."""

    rows: Ints
    """Which of the sample's rows each trial scores."""
    removed: Counts
    """Trials × classes: the copies to take out first."""
    targets: Floats
    """Trials × classes: how much it counts as an example of each."""
    copies: Counts
    """The sample's rows × classes."""
    repeats: float
    """How many copies one observation comes to: more than 1 if every row was learned again."""
    log_shares: Floats
    further: Ints
    """The sample's rows that are no trial. A view may learn from them freely."""
    several: bool = False
    """Whether a row has any number of labels. The first class then has every row."""
    quick: bool = False
    """Whether to pass over the views that are slow to fit."""

    def sizes(self, counts: Counts) -> Floats:
        """How many examples there are in rows that are of each class so many times."""
        return np.asarray(counts[:, 0] if self.several else counts.sum(axis=1), np.float64)

    def leaves_whole(self) -> NDArray[np.bool_]:
        """Which trials take out every copy that their row has under their classes."""
        return np.asarray(np.all((self.removed >= self.copies[self.rows]) | (self.targets == 0), 1))

    def indicators(self, counts: Counts) -> Floats:
        """What a regression is to predict for them."""
        found: Floats = SCALE * counts / self.sizes(counts)[:, None]
        found[:, 0] *= not self.several
        return found

    def centred_targets(self, counts: Counts) -> Floats:
        """The `indicators`, centred."""
        return np.asarray(self.indicators(counts) - (not self.several) * SCALE / counts.shape[1])


def trials_of(
    held: Counts, log_chance: Floats, rows: float, log_shares: Floats, several: bool
) -> LeftOutTrials:
    """Duplicates are left out together.

    But in a table of few distinct rows, equal rows are separate observations, as they will be in
    new data, and are left out one at a time. `log_chance` is that of a new row's being equal to
    each of those that are to be tried, among `rows` in all.
    """
    copies = held[: len(log_chance)]
    sizes = copies[:, 0] if several else copies.sum(axis=1)
    distinct = rows * len(sizes) / (sizes.sum() or 1)
    unique = log_chance + np.log(max(distinct, 1)) < np.log(RARE)
    repeats = 1.0
    if len(sizes) >= _FEWEST and unique.mean() > 0.5:
        repeats = float(np.median(sizes[unique]))
    elif len(sizes) >= _FEWEST and copies.dtype.kind == "i":
        repeats = float(np.gcd.reduce(copies, axis=None))
    chance = log_chance + np.log(rows or 1) > np.log(RARE * repeats)
    duplicates = np.flatnonzero(~chance)
    together = copies[~chance]
    if several:
        common = np.flatnonzero(chance)
        targets = copies[common]
        single = targets * np.minimum(repeats / sizes[common], 1)[:, None]
        usual = together / sizes[duplicates, None] * _usual(sizes[duplicates, None])
    else:
        common, labels = np.nonzero(copies * chance[:, None])
        targets = (labels[:, None] == np.arange(copies.shape[1])) * copies[common]
        single = np.minimum(targets, repeats)
        usual = _usual(together)
    # Unequal weights are worth fewer rows than they add up to.
    worth = usual[:, 0] if several else usual.sum(axis=1)
    unit = worth @ worth / worth.sum() if len(duplicates) > len(common) else repeats
    return LeftOutTrials(
        np.concatenate([duplicates, common]),
        np.concatenate([together, single]),
        np.concatenate([usual, targets]) / unit,
        held,
        repeats,
        log_shares,
        np.arange(len(copies), len(held)),
        several,
    )


def _usual(copies: Counts) -> Floats:
    """No more than is usual in each class: weights count, but a much-copied row does not rule."""
    usual = copies.astype(np.float64)
    for label in np.flatnonzero(copies.max(axis=0, initial=0) > 1):
        own = usual[:, label]
        own[:] = np.minimum(own, np.quantile(own[own > 0], _USUAL, method="lower"))
    return usual
