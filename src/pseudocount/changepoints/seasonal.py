"""Given the cuts: which scale, which shape of noise and which seasons have the most evidence.

With the cuts fixed, the segments' lines and the seasons are one conjugate regression. Each season's
coefficients are Normal(0, g σ²), and g, which may be 0, is chosen by evidence too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pseudocount.changepoints.batches import Stacked
from pseudocount.changepoints.noise import AUTOREGRESSIVE, Filter
from pseudocount.changepoints.scales import Additive
from pseudocount.changepoints.seasons import Season
from pseudocount.changepoints.segments import Segments, Standardised, prior_precisions
from pseudocount.numerics.arrays import Floats, Indices, Mask
from pseudocount.numerics.regression import log_evidence

_SEASON_VARIANCES = np.array([0.3, 1, 3, 10, 30, 300]) ** 2
"""The values of g, equally probable: from a season that is hard to see to one that drowns noise."""
ABSENT = 1e-14
"""The g that stands for no season."""
_OPTIONS = np.append(ABSENT, _SEASON_VARIANCES)
EXCESS_SHARES = 0.6, 0.0, 0.95, 1.0
"""The share of the noise that is not sampling, and so does not fall with size."""
_ALIKE = 0.3
"""Two shapes of noise whose ratio varies by less than this, in logs, are not told apart."""


@dataclass(frozen=True)
class Shape(Stacked):
    """A scale, and how the noise on it is shared between sampling and the rest."""

    scale: Additive
    excess_share: Floats

    @classmethod
    def of(cls, scale: Additive, excess_share: float = EXCESS_SHARES[0]) -> Self:
        """By default, with the share that is between the others."""
        return cls(scale, np.full_like(scale.unit, excess_share))

    def variances(self, expected: Floats, sizes: Floats) -> Floats:
        """Up to a factor. They may run on, over the periods ahead."""
        seen = np.s_[:, : self.scale.series.count]
        sampling, excess = (
            each / each[seen].mean(axis=1, keepdims=True) for each in self._parts(expected, sizes)
        )
        return np.asarray((1 - self.excess_share) * sampling + self.excess_share * excess)

    def share_matters(self, level: Floats) -> Mask:
        """For each series, whether one share can be told from another."""
        sampling, excess = self._parts(level, self.scale.series.sizes)
        return np.asarray(np.ptp(np.log(sampling / excess), axis=1) > _ALIKE)

    def standardised(self, scaled: Floats, expected: Floats) -> Standardised:
        count, series = scaled.shape[1], self.scale.series
        expected, sizes = expected[:, :count], series.sizes[:, :count]
        sampling = self.scale.sampling_variance(expected, sizes) * series.is_counted
        variances, ties = self.variances(expected, sizes), series.ties[:, : count - 1]
        return Standardised.of(series.positions[:, :count], scaled, variances, sampling, ties)

    def _parts(self, expected: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        return self.scale.sampling_variance(expected, sizes), self.scale.excess_variance(expected)


class SeasonalFit:
    """The regression of some values on the `seasons`, with the segments' lines integrated out.

    The newest period is left out, so that it can be judged by what the others predict. `variances`
    are each season's g, by series and season.
    """

    def __init__(
        self, shape: Shape, values: Floats, level: Floats, seasons: Sequence[Season], is_start: Mask
    ) -> None:
        scale, series = shape.scale, shape.scale.series
        count = series.count - 1
        level = np.pad(level, ((0, 0), (0, series.positions.shape[1] - series.count)), "edge")
        values = values[:, :count]
        self._series = shape.standardised(scale.forward(values, series.sizes[:, :count]), level)
        amplitude = scale.amplitude(level)
        columns = np.vstack([np.zeros((0, *level.shape)), *(each.columns for each in seasons)])
        columns -= columns[..., :count].mean(axis=-1, keepdims=True)
        columns *= amplitude / amplitude[:, :count].mean(axis=1, keepdims=True)
        self._columns, self._probs = columns, np.array([each.prob for each in seasons])
        self._owner = np.repeat(np.arange(len(seasons)), [len(each.columns) for each in seasons])
        segments = Segments(is_start[:, :count])
        gram, log_occam = _without_lines(self._series, columns[..., :count], segments)
        # A weak prior on the noise keeps the matrix positive, and its last pivot is the squares.
        usual = self._series.usual_variance(AUTOREGRESSIVE)[..., 0]
        gram[..., -1, -1] += 1e-9 * gram[..., -1, -1] + 1e-3 * usual
        self._gram = gram
        # The density is of the values themselves, so that scales can be compared.
        stretch = scale.derivative(values) * np.sqrt(self._series.weights) / self._series.sd
        log_prior = AUTOREGRESSIVE.log_prior[..., 0]
        self._log_constant = log_occam + np.log(stretch).sum(axis=1) + log_prior

    def log_evidence(self, variances: Floats, rows: Indices | None = None) -> Floats:
        """For the series in these rows, with the prior of their `variances`."""
        rows = np.arange(len(variances)) if rows is None else rows
        present = self._probs / len(_SEASON_VARIANCES)
        log_prior = np.log(np.where(variances > ABSENT, present, 1 - self._probs)).sum(axis=-1)
        return np.asarray(np.logaddexp.reduce(self._by_model(variances, rows)) + log_prior)

    def best_variances(self, start: Floats) -> Floats:
        """From a `start` for the first few seasons, the best move is made until none gains."""
        number, options = len(self._probs), _OPTIONS
        best = np.pad(start, ((0, 0), (0, number - start.shape[1])), constant_values=ABSENT)
        rows = np.arange(len(best) if number else 0)
        while len(rows):
            heights = np.vstack([self._varied(best[rows], rows, each) for each in range(number)])
            season, option = np.divmod(heights.argmax(axis=0), len(options))
            gains = heights.max(axis=0) > self.log_evidence(best[rows], rows) + 1e-6
            rows = rows[gains]
            best[rows, season[gains]] = options[option[gains]]
        return best

    def seasonal(self, variances: Floats, left_out: int = 0) -> tuple[Floats, Floats]:
        """The seasons' sum on the scale in each period, and the degrees of freedom that it took.

        So many of the last columns are fitted with the others, and then `left_out`.
        """
        rows, size = np.arange(len(variances)), len(self._owner)
        gram = self._gram[self._by_model(variances, rows).argmax(axis=0), rows, :-1]
        precision = gram[..., :-1] + np.eye(size) / variances[:, self._owner, None]
        solved = np.linalg.solve(precision, gram)
        kept = slice(size - left_out)
        total = np.einsum("sc,csp->sp", solved[:, kept, -1], self._columns[kept])
        return self._series.sd * total, np.einsum("scc->s", solved[:, kept, kept])[:, None]

    def _varied(self, variances: Floats, rows: Indices, season: int) -> Floats:
        """The log evidence, by each option for one season's g and by series."""
        trials = np.repeat(variances[None], len(_OPTIONS), axis=0)
        trials[..., season] = _OPTIONS[:, None]
        found = self.log_evidence(trials.reshape(-1, trials.shape[-1]), np.tile(rows, len(trials)))
        return found.reshape(len(trials), -1)

    def _by_model(self, variances: Floats, rows: Indices) -> Floats:
        # The columns of a season that no series has are left out, since they change nothing.
        used = np.flatnonzero(variances[:, self._owner].max(axis=0) > ABSENT)
        precisions, kept = 1 / variances[:, self._owner[used]], np.append(used, -1)
        gram = self._gram.take(kept, axis=-2).take(kept, axis=-1).take(rows, axis=1)
        np.einsum("...ii->...i", gram)[..., :-1] += precisions
        pivots = np.einsum("...ii->...i", np.linalg.cholesky(gram))
        log_occam = np.log(np.sqrt(precisions) / pivots[..., :-1]).sum(axis=-1)
        count, least = self._series.count, self._series.least_variance[rows, 0]
        squares = np.maximum(pivots[..., -1] ** 2, count * least / 2)
        return log_evidence(log_occam + self._log_constant[:, rows], squares, count)


def _without_lines(
    series: Standardised, columns: Floats, segments: Segments
) -> tuple[Floats, Floats]:
    """By noise model and series: the products of the whitened columns and values, less what each
    segment's level and slope explain; and the log of those coefficients' Occam factor."""
    noise = Filter(AUTOREGRESSIVE, series.positions, segments.is_start)
    ones, times, values = series.columns
    times = times - ones * segments.means(series.time(series.positions), np.ones_like(ones[0]))
    white = noise.whitened(np.vstack([ones, times, columns * ones, values])[:, None])
    usual, others = series.usual_variance(AUTOREGRESSIVE), np.moveaxis(white[2:], 0, -2)
    level_prior, slope_prior = prior_precisions(usual, segments.lengths / series.count)
    # First the level is integrated out, and then the slope.
    with_level, with_slope = segments.sums(white[0] * white), segments.sums(white[1] * white)
    of_level = with_level[0] + level_prior
    with_slope -= with_level[1] / of_level * with_level
    of_slope = np.maximum(with_slope[1], 0) + slope_prior
    along = np.concatenate([with_level / np.sqrt(of_level), with_slope / np.sqrt(of_slope)], -1)
    along = np.moveaxis(along[2:], 0, -2)
    log_occam = np.log(level_prior * slope_prior / of_level / of_slope).sum(axis=-1)
    return others @ others.mT - along @ along.mT, (log_occam - np.log(noise.variance).sum(-1)) / 2
