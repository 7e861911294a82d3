"""Each unit's share on a scale like the logarithm's, where a few blooms cannot hide a shift.

With c a small share of the category's usual one, a unit whose share is x scores::

    Σ 1 − exp(−x / (c 4ʲ)),  for j from 0 to 4

That is 0 at 0, rises by about 1 for each fourfold step, and levels off. Its mean depends on how
many draws a unit has, so units are first thinned until every group has the same spread of depths.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pseudocount.metrics.communities import Community
from pseudocount.metrics.variance.dispersion import effective_df, moderated
from pseudocount.numerics.arrays import Floats, Mask, divide

_STEPS = 4.0 ** np.arange(5)
_LOWEST = 1 / 15
"""Of the usual share. In simulations 1/10 suits steady categories, and 1/30 patchy ones."""
_DEPTH_STEP = 0.2
"""In logs. Weights that are out by a tenth cost next to nothing."""


@dataclass(frozen=True)
class UnitScores:
    """By group and category, as Poisson counts that would tell as much."""

    mean: Floats
    exposure: Floats
    elasticity: Floats
    """For each category, how far the log of the mean score moves with the log of the share."""
    df: Floats


def scores_of(community: Community) -> UnitScores:
    cells, depths = community.counts.tocoo(), matched_depths(community)
    typical_depth = np.median(depths[depths > 0])
    say = depths / (depths + typical_depth)
    shares = cells.data / community.depths[cells.row]
    usual = np.bincount(cells.col, shares * say[cells.row], cells.shape[1]) / say.sum()
    lowest = _LOWEST * usual + 0.5 / typical_depth
    score, step, draws = _thinned_scores(
        cells.data, community.depths[cells.row], depths[cells.row], lowest[cells.col]
    )
    weight, weights, squared_weights = _weights(community, depths, usual + 1e-12)

    def sums(values: Floats) -> Floats:
        return community.by_group(csr_array((values, (cells.row, cells.col)), cells.shape))

    mean, df = sums(weight * score) / weights, effective_df(weights, squared_weights)
    about_mean = sums((weight * score) ** 2) - 2 * mean * sums(weight**2 * score)
    units = df + 1
    squares = units * (about_mean / squared_weights + mean**2).clip(0)
    variance, variance_df = _moderated(squares.sum(axis=0), df.sum(axis=0), usual > 0)
    level = np.sum(units * mean, axis=0)
    of_draws = np.sum(units * sums(draws * (weight * step) ** 2) / squared_weights, axis=0)
    # A few units may lack a category by chance, and then agree far too well among themselves.
    present = np.average(sums(weight) / weights, axis=0, weights=units)
    of_absence = level**2 / units.sum(axis=0) * divide(1 - present, present)
    spread = np.maximum.reduce([variance * units.sum(axis=0), of_draws, of_absence])
    dispersion = divide(spread, level, 1).clip(1e-12)
    elasticity = divide(np.sum(units * sums(weight * draws * step) / weights, axis=0), level, 1)
    return UnitScores(mean, units / dispersion, elasticity.clip(1e-3), variance_df)


def _weights(community: Community, depths: Floats, usual: Floats) -> tuple[Floats, Floats, Floats]:
    """Each stored cell's; and by group and category, the sums of all weights and of their squares.

    A unit that should hold e of a category weighs e / (1 + e), so deep units count for more only
    where the category is rare. Depths are rounded, so that the zeros need not be visited.
    """
    with np.errstate(divide="ignore"):
        rounded = np.exp(np.rint(np.log(depths) / _DEPTH_STEP) * _DEPTH_STEP)
    levels, level = np.unique(rounded, return_inverse=True)
    expected, cells = np.outer(levels, usual), community.counts.tocoo()
    weights = expected / (1 + expected)
    members = csr_array((np.ones(len(level)), (community.group, level)))
    return weights[level[cells.row], cells.col], members @ weights, members @ weights**2


def matched_depths(community: Community) -> Floats:
    """Each unit's depth, cut to the least that any group has at the same quantile."""
    depths, matched = community.depths, community.depths.copy()
    order = np.lexsort((depths, community.group))
    order = order[depths[order] > 0]
    members = np.split(order, np.cumsum(community.units)[:-1])
    for own in members:
        quantiles = (np.arange(len(own)) + 0.5) / len(own)
        for other in members:
            theirs = depths[other[(quantiles * len(other)).astype(np.intp)]]
            matched[own] = np.minimum(matched[own], theirs)
    return matched


def _thinned_scores(
    count: Floats, depth: Floats, kept: Floats, lowest: Floats
) -> tuple[Floats, Floats, Floats]:
    """The mean score of `kept` of a unit's draws; what the last draw adds; and the draws.

    The count among them is hypergeometric, and is taken for the binomial of the same mean and
    variance, whose generating function gives each term.
    """
    chance = 1 - (1 - count / depth) * divide(depth - kept, depth - 1)
    draws = count * kept / depth / chance
    score, step = np.zeros((2, len(count)))
    for scale in _STEPS:
        each = (-chance * np.expm1(-1 / (kept * lowest * scale))).clip(0, 1 - 1e-12)
        before = np.exp((draws - 1) * np.log1p(-each))
        score += 1 - before * (1 - each)
        step += before * each
    return score, step, draws


def _moderated(squares: Floats, df: Floats, seen: Mask) -> tuple[Floats, Floats]:
    """The categories' variances, drawn together. Shares add to 1, so one category tells nothing."""
    variance, found_df = divide(squares, df), df.clip(1)
    if np.any(squares * df > 0):
        count = int(seen.sum())
        found = moderated(squares[seen], df[seen], np.full(count, 1 - 1 / max(count, 2)))
        variance[seen], found_df[seen] = found.value, found.df.clip(1)
    return variance, found_df
