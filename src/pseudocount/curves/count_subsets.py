"""The evidence for every subset of a regression's predictors, from few passes over the rows.

A subset is the full model with some slopes held at 0. Its evidence, against that model's, is their
posterior density at 0 over their prior density there (the Savage–Dickey ratio). One normal
posterior therefore weighs them all, and a subset is fitted afresh only where that is too rough.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from pseudocount.numerics.arrays import Floats, Ints
from pseudocount.numerics.special import LOG_2PI
from pseudocount.regression.glm import LOG_PRIOR_AT_ZERO, Laplace, Regression

_MOST_AVERAGED = 512
"""Of the likeliest subsets, which may be fitted afresh and which predictions average."""
_WORK = 50_000_000
"""The cells of the design matrix, summed over those fits: a few seconds."""
_NEGLIGIBLE = 1e-6
_FAR_BEHIND, _HOPELESS = 20.0, 200.0
"""Falls in log evidence: one that leaves no weight, and one that no fresh fit would make up."""
_NEAR = 0.1
"""If no case's linked rate moves further, no case's weight changes by more than a tenth."""
_MOST_CELLS = 1 << 20
"""Of the matrices that are worked on together."""


class CountSubsets:
    """Subset number s holds predictor ``order[i]`` if bit i of s is set.

    Every size is equally probable beforehand, and so is every subset of a size.
    """

    def __init__(self, model: Regression, full: Laplace, places: Sequence[Ints]) -> None:
        self._model, self._full, self._places = model, full, places
        varying = [at for at, place in enumerate(places) if model.x[place].any()]
        self.order = sorted(varying, key=lambda at: -len(places[at]))
        self._reach = np.array([np.abs(row).max() for row in model.x])
        self._fits: dict[int, Laplace] = {}
        subsets, bits = np.arange(1 << len(varying)), range(len(varying))

        logs = self._savage_dickey()
        # Near separation the posterior is skewed, and its normal understates what a column adds.
        errors = [self._error(logs, int(subsets[-1]) - (1 << bit)) for bit in bits]
        for bit in bits:
            logs[subsets >> bit & 1 == 0] += errors[bit]
        log_prior = -np.log(special.comb(len(varying), np.bitwise_count(subsets)))
        for subset in self._likeliest(logs + log_prior)[: _WORK // model.x.size]:
            logs[subset] += self._error(logs, subset)
        self.probability = special.softmax(logs + log_prior)
        self.averaged = self._likeliest(logs + log_prior)
        """The subsets that have any weight, from the likeliest."""
        self.log_evidence = logs + full.log_evidence - self._fitted(0).log_evidence
        self.log_evidence[0] = 0

    def members(self, subset: int) -> list[int]:
        return sorted(at for bit, at in enumerate(self.order) if subset >> bit & 1)

    def inclusion(self) -> Floats:
        """Each predictor's probability of belonging."""
        chances = np.zeros(len(self._places))
        for bit, at in enumerate(self.order):
            chances[at] = self.probability.reshape(-1, 2, 1 << bit)[:, 1].sum()
        return chances.clip(0, 1)

    def posterior(self, subset: int) -> Laplace:
        """Of all the coefficients, with 0 for those left out."""
        return self._fits.get(subset) or self._conditioned(subset)

    @staticmethod
    def _likeliest(logs: Floats) -> list[int]:
        ranked = np.argsort(-logs, kind="stable")[:_MOST_AVERAGED]
        return list(map(int, ranked[logs[ranked] > logs.max() + np.log(_NEGLIGIBLE)]))

    def _columns(self, subset: int) -> Ints:
        return np.concatenate([[0], *(self._places[at] for at in self.members(subset))])

    def _savage_dickey(self) -> Floats:
        slopes = np.concatenate([self._places[at] for at in self.order])
        mode, covariance = self._full.mode[slopes], self._full.covariance[np.ix_(slopes, slopes)]
        bordered = np.block([[covariance, mode[:, None]], [mode, np.zeros(1)]])
        widths = [len(self._places[at]) for at in self.order]
        return _log_ratios(bordered[..., None], widths)[:, 0]

    def _conditioned(self, subset: int) -> Laplace:
        mode, covariance = self._full.mode, self._full.covariance
        out = np.setdiff1d(np.arange(len(mode)), self._columns(subset))
        gain = np.linalg.solve(covariance[np.ix_(out, out)], covariance[out]).T
        return replace(
            self._full, mode=mode - gain @ mode[out], covariance=covariance - gain @ covariance[out]
        )

    def _error(self, logs: Floats, subset: int) -> float:
        """What a fresh fit adds to a subset's log evidence, if it could add anything of note."""
        moved = np.abs(self._conditioned(subset).mode - self._full.mode) @ self._reach
        # No case's weight changes by more than exp(moved), so nor does the fall in evidence.
        if moved < _NEAR or -logs[subset] > min(_FAR_BEHIND * np.exp(min(moved, 10)), _HOPELESS):
            return 0.0
        return float(self._fitted(subset).log_evidence - self._full.log_evidence - logs[subset])

    def _fitted(self, subset: int) -> Laplace:
        if subset not in self._fits:
            columns = self._columns(subset)
            start = self._conditioned(subset).mode[columns] if subset else None
            fit = replace(self._model, x=self._model.x[columns]).fit(start)
            spread = np.eye(len(self._model.x))[:, columns]
            covariance = spread @ fit.covariance @ spread.T
            self._fits[subset] = replace(fit, mode=spread @ fit.mode, covariance=covariance)
        return self._fits[subset]


def _log_ratios(bordered: Floats, widths: Sequence[int]) -> Floats:
    """A row for each subset of the predictors still to come, and a column for each matrix.

    The matrices lie along the last axis. Each is the covariance of the slopes still to come,
    bordered by their means, given that some earlier ones are 0. Its corner is twice the log of the
    Savage–Dickey ratio so far.
    """
    if not widths:
        return np.asarray(bordered[0] / 2)
    if bordered.size > _MOST_CELLS and bordered.shape[-1] > 1:
        return np.hstack([_log_ratios(half, widths) for half in np.split(bordered, 2, axis=-1)])
    within, without = bordered[widths[0] :, widths[0] :], bordered
    for _ in range(widths[0]):
        variance, edge = without[0, 0].clip(1e-300), without[0, 1:]
        without = without[1:, 1:] - edge[:, None] * (edge / variance)
        without[-1, -1] -= np.log(variance) + LOG_2PI + 2 * LOG_PRIOR_AT_ZERO
    found = _log_ratios(np.concatenate([without, within], axis=-1), widths[1:])
    return found.reshape(-1, bordered.shape[-1])
