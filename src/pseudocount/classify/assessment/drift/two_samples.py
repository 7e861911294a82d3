"""One distribution or two: the evidence, and the distance, between two sets of counts.

Each array has the levels along its last axis. Any axes before that are separate comparisons.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp, rel_entr

from pseudocount.classify.statistics.weights import Floats

FALSE_ALARMS = 0.05
"""The most often that anything at all is flagged in a fresh sample of the training data."""
_CONCENTRATIONS = 4.0 ** np.arange(7)
"""Of the Dirichlet prior on how two distributions differ, from wholly to by about a point."""


class Criteria(NamedTuple):
    """What a difference is judged by."""

    comparisons: int
    """How many columns share the false alarms."""
    min_distance: float
    design_effects: Floats
    """How many rows are worth one independent row, in training and now."""


def log_bayes_factor(before: Floats, after: Floats) -> Floats:
    """For two distributions against one, given each level's total.

    With one, the smaller sample is a hypergeometric draw from the totals. With two, it is
    Dirichlet-multinomial about their shares. With one, the ratio has a mean of at most 1 whatever
    the distribution, so it passes 1/p with probability at most p.

    >>> log_bayes_factor(np.array([50.0, 50]), np.array([90.0, 10])) > 10
    np.True_
    """
    totals = before + after
    drawn = np.where(before.sum(-1, keepdims=True) < after.sum(-1, keepdims=True), before, after)
    rows, size = totals.sum(-1), drawn.sum(-1)
    shares = np.where(totals > 0, totals, 1) / rows[..., None]
    # Both are probabilities of the ordered sequence.
    one = (gammaln(totals + 1) - gammaln(totals - drawn + 1)).sum(-1)
    one -= gammaln(rows + 1) - gammaln(rows - size + 1)
    two = [
        (gammaln(each * shares + drawn) - gammaln(each * shares)).sum(-1)
        - (gammaln(each + size) - gammaln(each))
        for each in _CONCENTRATIONS
    ]
    return np.asarray(logsumexp(two, axis=0) - np.log(len(two)) - one)[()]


def distance(before: Floats, after: Floats) -> Floats:
    """The Jensen-Shannon distance, from 0 to 1, less what sampling alone would add."""
    n, m = before.sum(-1), after.sum(-1)
    p, q = before / n[..., None], after / m[..., None]
    divergence = (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum(-1) / 2
    levels = np.count_nonzero(before + after, axis=-1)
    by_chance = (levels - 1) * (1 / n + 1 / m) / 8
    return np.asarray(np.sqrt(np.clip((divergence - by_chance) / np.log(2), 0, 1)))


def is_sure(log_factor: Floats | float, comparisons: int) -> NDArray[np.bool_]:
    """Whether the evidence is enough, when so many comparisons share the false alarms."""
    return np.asarray(log_factor >= np.log(comparisons / FALSE_ALARMS))
