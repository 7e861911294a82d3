"""The evidence of every segment of some series, from running sums."""

import numpy as np

from pseudocount.changepoints.noise import Filter, NoiseModels, recursion, student_weights
from pseudocount.changepoints.segments import PAIRS, SegmentUpdate, Standardised, picked
from pseudocount.numerics.arrays import Floats, Indices


class RunningSums:
    """The evidence of any segment, from one pass of the filter over the whole series.

    A segment's noise starts afresh, so its first period is taken apart. For AR(1) noise that is the
    transformation of Prais and Winsten. Otherwise the filter also remembers what came before. The
    difference is the state at the segment's start, whose effect fades as θ^t. It is integrated out
    as one more coefficient. The `models` are all of one of these two sorts.
    """

    def __init__(self, series: Standardised, models: NoiseModels) -> None:
        self.series, self.models = series, models
        self._columns = columns = series.columns
        noise = Filter(models, series.positions, np.arange(series.count) == 0)
        states, reach = noise.states(columns), 1 / np.sqrt(noise.variance)
        white, log_scale = (columns - states) * reach, np.log(reach)
        if (heavy := models.is_heavy).any():
            weights, log_constant = student_weights(
                white[2, heavy], models.df[heavy], series.floor(models[heavy])
            )
            white[:, heavy] *= np.sqrt(weights)
            log_scale[heavy] += log_constant
        self._sums = _running(
            [*(white[u] * white[v] for u, v in zip(*PAIRS, strict=True)), log_scale]
        )
        self._whole_variance = 1 + models.state_variance
        if not models.theta.any():
            return
        fading = np.roll(noise.fading, -1, axis=-1)
        fresh = (models.rho - models.theta / self._whole_variance) * columns * fading
        self._offset = fresh - np.roll(states, -1, axis=-1)
        self._unsettled = models.theta**2 * (1 - 1 / self._whole_variance) * fading**2
        memory = np.maximum(noise.theta * fading, 1e-30)
        self._log_memory = _running([np.log(memory)])[0]
        self._along, self._reach = _from_end(memory, white * reach), _from_end(memory**2, reach**2)

    def log_evidence(
        self, rows: Indices, places: Indices, starts: Indices, stops: Indices
    ) -> Floats:
        """By slope, noise model, series and segment, for segments of two periods or more.

        The series in these `rows` have these `places`, which `starts` and `stops` index.
        """
        series, firsts = self.series[rows], np.minimum(places, self.series.count - 1)

        def at_start(array: Floats, later: int = 0) -> Floats:
            return np.take(picked(array, firsts + later, rows), starts, axis=-1)

        def at_stop(array: Floats, later: int = 0) -> Floats:
            return np.take(picked(array, np.maximum(places + later, 0), rows), stops, axis=-1)

        first, before = picked(self._columns, firsts, rows), picked(self._sums, firsts + 1, rows)
        before[:-1] -= first[PAIRS[0]] * first[PAIRS[1]] / self._whole_variance
        before[-1] += np.log(self._whole_variance) / 2
        sums = at_stop(self._sums)
        sums -= np.take(before, starts, axis=-1)
        if self.models.theta.any():
            left = np.exp(
                np.maximum(at_stop(self._log_memory) - at_start(self._log_memory, 1), -99)
            )
            along = at_start(self._along, 1) - left * at_stop(self._along)
            reach = at_start(self._reach, 1) - left**2 * at_stop(self._reach)
            offset, unsettled = at_start(self._offset), at_start(self._unsettled)
            # With the offset put right, the residual effect has a prior of mean 0.
            corrected, widened = along - reach * offset, 1 + unsettled * reach
            shrunk = offset + corrected * (unsettled / widened)
            for at, (u, v) in enumerate(zip(*PAIRS, strict=True)):
                sums[at] -= shrunk[u] * corrected[v] + offset[v] * along[u]
            sums[-1] -= np.log(widened) / 2
        times = self.series.time(self.series.positions)
        middles = (at_start(times) + at_stop(times, -1)) / 2
        lengths = places[:, stops] - places[:, starts]
        update = SegmentUpdate(series, self.models, sums[:-1], middles, lengths)
        return np.asarray(update.log_evidence() + sums[-1])


def _running(terms: list[Floats]) -> Floats:
    """For each array, the sum of those before each place, up to the end."""
    *others, count = terms[0].shape
    sums = np.zeros((len(terms), *others, count + 1))
    for each, running in zip(terms, sums, strict=True):
        np.cumsum(each, axis=-1, out=running[..., 1:])
    return sums


def _from_end(factors: Floats, terms: Floats) -> Floats:
    """The sum of each term and those after it, faded by the factors between; and then a 0."""
    sums = recursion(factors[..., ::-1], terms[..., ::-1])[..., ::-1]
    return np.concatenate([sums, np.zeros_like(sums[..., :1])], axis=-1)
