"""How a cell's rows vary about its estimate, once what was known before is allowed for."""

from dataclasses import dataclass

import numpy as np

from pseudocount.errors import InputError
from pseudocount.metrics.co_moments import COVARIATES, ONE, SIZE, VALUE, CoMoments
from pseudocount.numerics.arrays import Floats, Indices, divide


@dataclass(frozen=True)
class Residuals:
    """By cell. A row's residual is ``value - estimate × size - slopes · covariates``."""

    rows: Floats
    total: Floats
    """Of the values, as it would be if the cell's covariates were those of its whole stratum."""
    size: Floats
    freedom: Floats
    """One less than the number of rows of equal size that would tell as much."""
    squares: Floats
    """An unbiased estimate of the variance of the total."""
    cubes: Floats
    explained: float = 0.0
    """The share of the variance that the covariates account for."""
    imbalance: Floats | None = None
    """For each covariate, the largest z-score of an arm's mean."""


def residuals_of(stats: CoMoments, arm: Indices, stratum: Indices) -> Residuals:
    """The slopes are shared by all cells, as in CUPED."""
    centred, totals, rows = stats.centred(), stats.totals(), stats.weight()
    total, size, pairs = totals[:, VALUE], totals[:, SIZE], centred[:, ONE]
    freedom = (divide(size**2, pairs[:, SIZE, SIZE] + size**2 / rows) - 1).clip(0)
    freedom = np.where(pairs[:, SIZE, SIZE] == 0, rows - 1, freedom) * (size > 0)
    freedom[freedom < 1e-9] = 0
    mix = np.zeros_like(totals)
    mix[:, VALUE], mix[:, SIZE] = 1, -divide(total, size)

    def squares() -> Floats:
        return np.einsum("cij,ci,cj->c", pairs, mix, mix).clip(0)  # type: ignore[no-any-return]

    explained, imbalance, cost = 0.0, None, 1.0
    if totals.shape[1] > COVARIATES:
        before, spread = squares().sum(), pairs[:, COVARIATES:, COVARIATES:].sum(axis=0)
        scale = divide(1, np.sqrt(np.diag(spread).clip(0)))
        along = np.einsum("cij,cj->i", pairs[:, COVARIATES:], mix) * scale
        slopes, _, rank, _ = np.linalg.lstsq(spread * np.outer(scale, scale), along, rcond=1e-10)
        if freedom.sum() < 2 * rank + 2:
            raise InputError("There are too few rows to learn what `adjust=` explains.")
        mix[:, COVARIATES:] = -slopes * scale
        known = totals[:, COVARIATES:]
        usual = (
            np.transpose([np.bincount(stratum, x) for x in known.T])
            / np.bincount(stratum, rows)[:, None]
        )
        excess = known - rows[:, None] * usual[stratum]
        total = total - excess @ (slopes * scale)
        # The slopes used up some freedom, and their own error adds as much again.
        cost = (freedom.sum() / (freedom.sum() - rank)) ** 2
        explained = float(1 - divide(squares().sum(), before, 1))
        chance = np.bincount(arm, rows * (1 - rows / np.bincount(stratum, rows)[stratum]))
        scores = [divide(np.bincount(arm, x), np.sqrt(chance)) for x in excess.T]
        imbalance = np.abs(scores).max(axis=1) * scale * np.sqrt((rows - 1).sum())
    with np.errstate(over="ignore", invalid="ignore"):
        cubes = np.einsum("cijk,ci,cj,ck->c", centred, mix, mix, mix)
    unbiased = cost * squares() * divide(freedom + 1, freedom)
    return Residuals(rows, total, size, freedom, unbiased, cubes, explained, imbalance)
