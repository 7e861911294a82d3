"""The partition of a series by level, slope and spread: its prior, and its segments' evidence."""

from dataclasses import replace

import numpy as np

from pseudocount.changepoints.medians import local_level, median, running_median
from pseudocount.changepoints.noise import NoiseModels
from pseudocount.changepoints.partitions import CutSearch, Segmentation
from pseudocount.changepoints.running_sums import RunningSums
from pseudocount.changepoints.segments import Standardised
from pseudocount.numerics.arrays import Floats, Indices

SHORTEST = 3
"""The periods in a segment."""
EXPECTED_CHANGES = 0.3
"""In a series, beforehand. At 0.6, short series with heavy tails have twice the false alarms."""
_LONG = 100
"""A shorter series has had less time to trend or to wander. The odds of each fall with the square
of its length, without which a step of 3 SDs in 30 periods is missed one time in five."""
_SLOW = 0.6
"""A correlation above this is a wander."""
_RIPPLE = 0.12
"""Of the usual move over an eighth of a series, which for a straight line is 5% of its SD. No real
trend is straight to less than this, and people who mark changes pass over smaller ones."""
_JUMP = 4
"""In median steps. A step this far from its neighbours is a jump, and no part of the usual move."""
_HINTS, _MOST_HINTS = 4, 100
"""So many of the largest jumps are always tried as cuts, and one more for every 300 periods."""


def log_prior(models: NoiseModels, count: int) -> Floats:
    """Of each noise model: in a first row with no slopes, and in a second where segments may."""
    log_odds = 2 * np.log(min(count / _LONG, 1))
    logs = (models.log_prior + log_odds * (models.rho > _SLOW)).ravel() + np.array(
        [[0], [log_odds]]
    )
    return np.asarray(logs - np.logaddexp.reduce(logs, axis=None))


def with_slopes_allowed(evidence: Floats) -> Floats:
    """From the log evidence of no slope and of one, that of each having one or none, evenly."""
    flat, sloping = evidence
    # This is logaddexp, in a fifth of its time.
    lesser = np.exp(np.maximum(-np.abs(flat - sloping), -100))
    return np.asarray(np.maximum(flat, sloping) + np.log(0.5 + lesser / 2))


def without_ripples(series: Standardised) -> Standardised:
    """The same, with a least variance that leaves out departures too small to be a change."""
    lag, steps = max(series.count // 8, 1), np.diff(series.values, prepend=series.values[:, :1])
    slope, largest = running_median(steps, SHORTEST), _JUMP * median(np.abs(steps))
    smooth = np.cumsum(steps.clip(slope - largest, slope + largest), axis=1)
    move = median(np.abs(smooth[:, lag:] - smooth[:, :-lag]))
    return replace(series, least_variance=np.maximum(series.least_variance, (_RIPPLE * move) ** 2))


def search(series: Standardised, models: NoiseModels) -> CutSearch:
    """Its models are the noise models without slopes, and then with. AR(1) ones come first."""
    remembers = models.theta.ravel() > 0
    sums = [RunningSums(series, models[each]) for each in (~remembers, remembers) if each.any()]

    def evidence(rows: Indices, places: Indices, starts: Indices, stops: Indices) -> Floats:
        found = [each.log_evidence(rows, places, starts, stops) for each in sums]
        return np.concatenate([*(each[0] for each in found), *map(with_slopes_allowed, found)])

    prior = log_prior(models, series.count).ravel()
    return CutSearch(evidence, prior, series.count, SHORTEST, EXPECTED_CHANGES)


def segmentations(series: Standardised, models: NoiseModels, mass: float) -> list[Segmentation]:
    number = min(_HINTS + series.count // 300, _MOST_HINTS)
    jumps = (np.abs(np.diff(local_level(series.values, reach))) for reach in (2, 5))
    hints = np.hstack([np.argsort(-each, kind="stable")[:, :number] + 1 for each in jumps])
    return search(series, models).segmentations(hints, mass)
