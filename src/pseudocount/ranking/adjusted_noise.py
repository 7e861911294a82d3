"""The noise that is left in each group, once its cases are allowed for."""

from dataclasses import replace

import numpy as np

from pseudocount.errors import InputError
from pseudocount.metrics.families import GAUSSIAN
from pseudocount.metrics.variance.dispersion import moderated, t_inflation
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide, floats
from pseudocount.ranking.fits import Asked
from pseudocount.regression.cases import Cases
from pseudocount.regression.glm import Laplace, Regression
from pseudocount.regression.residuals import CountResiduals

_LOOSE = 1 / 25
"""A precision of the intercepts under which they are hardly shrunk."""


class GroupNoise:
    """What each group's hits and sizes are divided by: a dispersion, or the variance of a value.

    It is measured about a `loose` fit, so that no difference between groups passes for noise.
    If it grows with the rate, that is the rate of the `shrunk` fit.
    """

    def __init__(
        self,
        cases: Cases,
        model: Regression,
        groups: int,
        asked: Asked,
        shrunk: Laplace | None = None,
    ) -> None:
        self._cases, self._family, self._tail = cases, model.family, asked.tail
        self._group, self._groups = cases.keys[0], groups
        self._slopes = int(varies_within(cases, self._group).sum())
        self.usual, self.of_groups = 1.0, np.ones(groups)
        self.loose: Laplace = model.fit(precision=_LOOSE, groups=groups)
        if model.family is GAUSSIAN:
            # Twice, since the slopes' prior has more say while the noise is overstated.
            self._of_values(model.linked(self.loose))
            self.loose = model.weighted(np.ones(1) / self.usual).fit(None, _LOOSE, groups)
            self._of_values(model.linked(self.loose))
        if len(cases.keys) > 1 or not (asked.independent or model.family is GAUSSIAN):
            self._of_replicates(model.linked(self.loose), model.linked(shrunk or self.loose))

    def _total(self, values: Floats) -> Floats:
        return floats(np.bincount(self._group, values * self._cases.copies, self._groups))

    def _of_values(self, linked: Floats) -> None:
        squares = self._total((self._cases.hits - linked) ** 2)
        df = (self._total(self._cases.size) - 1).clip(0)
        df *= 1 - self._slopes / df.sum()
        if df.sum() < 2 or squares.sum() < 1e-12 * df.sum():
            raise InputError(
                "The columns of `adjust=` leave no noise in the values to measure. Was one of them "
                "computed from the values, or are there too few rows?"
            )
        each = moderated(squares, df, np.ones(self._groups))
        self.usual = float(squares.sum() / df.sum())
        self.of_groups = each.value * t_inflation(each.df, self._tail)

    def _of_replicates(self, linked: Floats, shrunk: Floats) -> None:
        """Rows or units. A group with no hits, or nothing else, shows nothing of how they vary."""
        cases, group, slopes = self._cases, self._group, self._slopes
        rate = divide(self._total(cases.hits), self._total(cases.size), np.nan)
        informative = (rate > self._family.LOWEST) & (rate < self._family.HIGHEST)
        found, usually = (
            CountResiduals.of(self._family, each, cases.hits, cases.size, cases.copies)
            for each in (linked, shrunk)
        )
        found = replace(found, variance=found.variance * self.of_groups[group])
        if len(cases.keys) > 1:
            unit = cases.keys[1]
            found, usually = found.by_unit(unit), usually.by_unit(unit)
            slopes -= int(varies_within(cases, unit).sum())
            group = np.zeros(len(found.value), np.intp)
            group[unit] = self._group
        weights = found.variance * found.copies
        found = replace(found, copies=found.copies * informative[group])
        # A group's intercept takes up a row's noise in proportion to its variance.
        spare = (1 - found.variance / np.bincount(group, weights)[group]).clip(0)
        spare *= 1 - divide(slopes, spare @ found.copies, 1).clip(0, 1)
        usual, each = found.dispersions(spare, self._tail, usually.variance)
        excess, total = (np.bincount(group, w, self._groups) for w in (weights * each, weights))
        self.usual, self.of_groups = self.usual * usual, self.of_groups * divide(excess, total, 1)


def varies_within(cases: Cases, key: Indices) -> Mask:
    """For each coefficient, whether its column differs between two cases of one key."""
    example = np.zeros(key.max() + 1, np.intp)
    example[key] = np.arange(len(key))
    return np.array([np.any(row != row[example][key]) for row in cases.x])
