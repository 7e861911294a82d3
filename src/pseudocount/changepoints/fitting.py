"""The level, the patterns and the noise of a series, each estimated in turn from the others."""

from typing import NamedTuple

import numpy as np

from pseudocount.changepoints import noise as noises
from pseudocount.changepoints.noise import Noise
from pseudocount.changepoints.partitions import EXACT, Partitions
from pseudocount.changepoints.patterns import cycles, without_pattern
from pseudocount.changepoints.scales import Chances, Levels, Scale
from pseudocount.changepoints.series import Series
from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats, Indices

_ROUNDS = 3
_WIDTH = 3.0
"""The SD of the prior on a level, in SDs of the periods' values."""


class Fitted(NamedTuple):
    partitions: Partitions
    series: Series
    """Without its patterns."""
    dispersions: Floats
    distances: Floats
    """How far each period stands out."""
    patterns: list[str]
    persistence: float


def _prior(series: Series, weights: Floats) -> Scale:
    centre = float(np.average(series.values, weights=weights))
    spread = np.sqrt(np.average((series.values - centre) ** 2, weights=weights))
    spread = max(_WIDTH * spread, np.ptp(noises.running_median(series.values, 1)) / 2)
    if series.scale is not Levels:
        total = series.sizes.sum()
        centre = (centre * total + 0.5) / (total + (series.scale is Chances))
    return series.scale(centre, spread or abs(centre) or 1.0)  # type: ignore[call-arg]


def _cut(
    series: Series, weights: Floats, log_prior: Floats, cuts: Indices, times: int
) -> Partitions:
    scale = _prior(series, weights[-1])
    found = Partitions.of(scale, series.values, weights, log_prior, cuts)
    for _ in range(times * (len(series.values) > EXACT)):
        found = Partitions.of(scale, series.values, weights, log_prior, found.closer_cuts())
    return found


def fitted(given: Series, independent: bool) -> Fitted:
    """If `independent`, the periods vary just as their counts or their own rows say."""
    count = len(given.values)
    cuts = np.unique(np.linspace(0, count, min(count, EXACT) + 1).round().astype(np.intp))
    trust = ones = np.ones(count)
    if independent:
        if not given.variance:
            raise InputError(
                "`independent=True` needs several values a period, to show their noise."
            )
        found = _cut(given, given.sizes[None] / given.variance, np.zeros(1), cuts, 3)
        return Fitted(found, given, given.variance * ones, 0 * ones, [], 1.0)
    level, weights, segments = _smoothed(given), given.sizes, count / 7
    for turn in range(_ROUNDS):
        series, patterns, spent = given, list[str](), 0
        for name, phases in cycles(given):
            if plain := without_pattern(series, phases, level, weights * trust):
                series, patterns, spent = plain, [*patterns, name], spent + phases.max()
        if not turn:
            level = _smoothed(series)
            trust = noises.trust_in(
                noises.standing_out(series, Noise(series, ones, 0).dispersions())
            )
        noise = Noise.of(series, level, trust, count - spent - segments)
        distances = noises.standing_out(series, dispersions := noise.dispersions())
        trust, weights = noises.trust_in(distances), series.sizes / dispersions
        lasting = noises.persistence(series, level, weights * trust) if turn else 1.0
        options = (
            noise.alternatives(trust) if lasting == 1 and turn == _ROUNDS - 1 else [(noise, 0.0)]
        )
        spreads = np.array([each.dispersions() for each, _ in options]) * lasting
        log_prior = [weight for _, weight in options] - np.log(spreads).mean(axis=1) * (
            count - spent
        ) / 2
        found = _cut(series, series.sizes * trust / spreads, log_prior, cuts, 2 if not turn else 1)
        cuts = found.closer_cuts() if count > EXACT else cuts
        level, segments = found.level(), 1 + found.prob_cut().sum()
    return Fitted(found, series, dispersions, distances, patterns, lasting)


def _smoothed(series: Series) -> Floats:
    """A first level, which follows steps and passes over outliers."""
    level = noises.running_median(series.values, 3)
    if series.scale is Levels:
        return level
    return _prior(series, series.sizes).mean(7 * series.sizes * level, 7 * series.sizes)
