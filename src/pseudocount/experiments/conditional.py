"""Comparing counts without a prior, so that a prior's pseudocounts cannot decide a test.

Given both arms' total, one arm's count does not depend on the base rate. The tails of that
conditional distribution are posterior probabilities under two priors that lean opposite ways
(Altham, 1969), so the same integrals serve.
"""

from dataclasses import replace

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.experiments.standings import LiftBounds, Rules, Standing
from pseudocount.inference.lifts import Lifts
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import Floats

_NO_COUNT = 1e-3
"""Stands in for a shape of 0, which is no distribution."""
_FARTHEST = 12.0
"""A log ratio beyond which a bound is taken to be infinite."""


def mid_p_below(family: ConjugateFamily, arm: Sums, control: Sums, ratio: float = 1.0) -> Floats:
    """The one-sided mid-p value against ``arm ≤ ratio × control``: Fisher's, for trials.

    >>> from pseudocount.metrics.families import BINOMIAL
    >>> arm, control = Sums(np.array([3.0]), np.array([4.0])), Sums(np.ones(1), np.array([4.0]))
    >>> mid_p_below(BINOMIAL, arm, control).round(4).tolist()  # the lady tasting tea: 9/70
    [0.1286]
    """

    is_bounded = bool(np.isfinite(family.HIGHEST))

    def leaning(sums: Sums, up: bool) -> Continuous:
        failure = is_bounded and not up
        parameters = sums.hits + up, family.second_count(sums) + failure
        first, second = np.maximum(parameters[0], _NO_COUNT), parameters[1]
        return family.PRIOR(first, np.maximum(second, _NO_COUNT) if is_bounded else second)

    tails = [Lifts(leaning(arm, up), leaning(control, not up)).below(ratio) for up in (False, True)]
    return (tails[0] + tails[1]) / 2


def supported(
    standing: Standing, family: ConjugateFamily, arm: Sums, control: Sums, rules: Rules
) -> Standing:
    """An end that excludes a lift which decides, where this test does not, becomes the test's."""
    relative, difference = (each.copy() for each in standing.bounds)
    swayed, tail = standing.swayed.copy(), rules.risk / 2
    for lift in rules.thresholds:
        claims = standing.bounds.above(lift), standing.bounds.below(lift)
        if not np.any(claims):
            continue
        below = mid_p_below(family, arm, control, 1 + lift)
        for side, at in np.argwhere(claims & (np.array([below, 1 - below]) >= tail)):
            end = _end(family, arm[at : at + 1], control[at : at + 1], side, 1 + lift, tail) - 1
            relative[side, at] = end
            if lift == 0:
                difference[side, at], swayed[at] = end * standing.base[at], True
    return replace(standing, bounds=LiftBounds(relative, difference), swayed=swayed)


def _end(
    family: ConjugateFamily, arm: Sums, control: Sums, is_upper: bool, start: float, tail: float
) -> float:
    """The ratio that is just rejected, outwards from one that is not."""
    from scipy.optimize import brentq

    def excess(log_ratio: float) -> float:
        below = float(mid_p_below(family, arm, control, np.exp(log_ratio))[0])
        return (1 - below if is_upper else below) - tail

    far = _FARTHEST if is_upper else -_FARTHEST
    if excess(far) >= 0:
        return np.inf if is_upper else 0.0
    return float(np.exp(brentq(excess, np.log(start), far, xtol=1e-6)))
