"""Which likelihood a table of values has, going by how the groups' variances follow their means."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.metrics.variance.dispersion import GROUPS_DIFFER, Dispersion
from pseudocount.numerics.arrays import Floats, divide

NORMAL, POISSON, GAMMA = "normal", "quasi-poisson", "gamma"
POWERS = {NORMAL: 0, POISSON: 1, GAMMA: 2}
"""Of the mean, that the variance is in proportion to."""

_MOST_NORMAL = 0.99
"""The normal's prior probability. Where the three agree, the plainest should be named."""
_NEGLIGIBLE = 0.02
"""Taken from each one's probability, so that most tables need one fit, and a second fades in."""
_PLAINLY_NEGATIVE = 0.1
"""In SDs. A value this far below 0 leaves only the normal, which takes over evenly on the way."""
_WITNESSES = 20
"""Normal values that vary much beside their mean would sometimes be negative. So many of them at
most are asked about it, since no values are normal enough to bear out a million."""
_MOST_ASKED = 2000
"""Of more groups than this, about as many choose, evenly spaced in their means."""
_PRIOR_DF, _STEPS = 2.0 ** np.arange(1, 12)[:, None], 15
"""The degrees of freedom tried for the variances' prior, and the steps that fit its scale."""


@dataclass(frozen=True)
class Values:
    """The distinct groups. Each entry stands for `copies` equal ones."""

    count: Floats
    mean: Floats
    squares: Floats
    copies: Floats

    @property
    def df(self) -> Floats:
        return np.maximum(self.count - 1, 0)

    @property
    def noise(self) -> float:
        """The pooled variance of one value."""
        return float(self.squares @ self.copies / (self.df @ self.copies))

    def likelihoods(self, lowest: float | None) -> dict[str, float]:
        """With their weights. `lowest` is the least value, or None if only summaries are known."""
        varied = self.squares > 0
        depth = -min(lowest or 0, 0) / (_PLAINLY_NEGATIVE * np.sqrt(self.noise))
        if depth >= 1 or self.mean.min() < 0 or not self.mean[varied].all():
            return {NORMAL: 1.0}
        asked = np.flatnonzero(varied)
        if len(asked) > _MOST_ASKED:
            asked = asked[np.argsort(self.mean[asked])[:: len(asked) // _MOST_ASKED]]
        mean, squares, df, copies = (
            each[asked] for each in (self.mean, self.squares, self.df, self.copies)
        )
        normal = _MOST_NORMAL
        if lowest is not None:
            witnesses = min(self.count @ self.copies, _WITNESSES)
            positive = special.ndtr(mean / np.sqrt(squares / df))
            normal *= np.average(positive, weights=df * copies) ** witnesses

        def log_posterior(name: str) -> float:
            variance = mean ** POWERS[name]
            evidence = _log_evidence(squares / variance, df, copies)
            prior = normal if name == NORMAL else (1 - normal) / 2
            return float(np.log(prior) + evidence - (df * copies) @ np.log(variance) / 2)

        weights = (special.softmax(list(map(log_posterior, POWERS))) - _NEGLIGIBLE).clip(0)
        weights = (1 - depth) * weights / weights.sum() + depth * np.equal(list(POWERS), NORMAL)
        return {name: w for name, w in zip(POWERS, weights, strict=True) if w}

    def dispersions(self, power: int, fitted: Floats) -> tuple[float, Dispersion]:
        """The usual variance over the mean to this power, and each group's, drawn towards it.

        Groups are weighed by their `fitted` means. By their own, those that drew a large value
        would count for too little.
        """
        # A squared mean is too large by its own variance.
        expected = self.df * self.mean**power - (power == 2) * divide(self.squares, self.count)
        own = Dispersion(divide(self.squares, self.df * self.mean**power, np.nan), self.df)
        # That of a lognormal, which is more skewed than a gamma of the same variation.
        variation = np.sqrt(own.median() * fitted ** (power - 2.0))
        skewness = variation * (3 + variation**2)
        weights = self.copies * own.ordinariness(skewness) / fitted**power
        usual = float(divide(weights @ self.squares, weights @ expected, own.median()))
        common = Dispersion(np.array([usual]), np.array([self.df @ self.copies]))
        variation = np.sqrt(usual * fitted ** (power - 2.0))
        return usual, own.shrunk_towards(common, GROUPS_DIFFER, variation * (3 + variation**2))


def _log_evidence(squares: Floats, df: Floats, copies: Floats) -> float:
    """Of sums of squares whose variances are inverse-gamma, under the best such prior."""
    scale = np.full(_PRIOR_DF.shape, np.median(squares / df))
    for _ in range(_STEPS):
        precisions = (_PRIOR_DF + df) / (_PRIOR_DF * scale + squares)
        scale = 1 / np.average(precisions, axis=1, weights=copies, keepdims=True)
    total = _PRIOR_DF * scale
    fit = special.gammaln((_PRIOR_DF + df) / 2) - special.gammaln(_PRIOR_DF / 2)
    fit -= df / 2 * np.log(total + squares) + _PRIOR_DF / 2 * np.log1p(squares / total)
    return float(np.max(fit @ copies))
