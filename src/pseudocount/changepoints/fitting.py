"""The whole model, fitted to a batch of series by coordinate ascent on each one's evidence.

On a scale g, with a line a + b t and a variance σ² for each segment::

    g(value) = a + b t + seasons + noise / √weight + outlier

`segments` has the priors of the line, `noise` the noise, and `partitions` the sum over cuts.
Given the cuts, the seasons and the scale are one regression. Given those, the cuts are summed over.
A steady series needs each step once. A series with changes needs them again, until they agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from pseudocount.changepoints import levels, patterns
from pseudocount.changepoints.batches import Objects, SeriesBatch, Stacked, objects, rows_by
from pseudocount.changepoints.medians import local_level
from pseudocount.changepoints.noise import NOISE, WHITE, NoiseModels
from pseudocount.changepoints.outliers import outlying
from pseudocount.changepoints.partitions import Segmentation
from pseudocount.changepoints.scales import SCALES, Additive, possible_scales, robust_scale
from pseudocount.changepoints.seasonal import ABSENT, EXCESS_SHARES, SeasonalFit, Shape
from pseudocount.changepoints.seasons import (
    Calendar,
    Cycle,
    Season,
    strongest_changes,
    strongest_wave,
)
from pseudocount.changepoints.segments import KNOWN_DF, Segments, Standardised, start_mask
from pseudocount.changepoints.series import TimeSeries
from pseudocount.changepoints.timeline import Timeline
from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats, Indices, Mask

_MOST_ROUNDS = 3
_LEAST_REACH, _MOST_REACH = 7, 25
"""Of the running median that stands for the level, where noise and seasons grow with that."""


@dataclass(frozen=True)
class Parts:
    """What was found in one series."""

    series: TimeSeries
    timeline: Timeline
    """With the periods ahead."""
    seasons: list[str]
    cycle: Cycle | None
    """The one whose pattern may change."""
    prob_outlier: Floats
    cleaned: Floats
    """The values without outliers."""
    levels: Segmentation
    patterns: Segmentation

    @property
    def prob_cut(self) -> Floats:
        """The probability that each period is the first after a change."""
        levels, patterns = (
            each.prob_change * each.per_period for each in (self.levels, self.patterns)
        )
        return 1 - (1 - levels) * (1 - patterns)


@dataclass(frozen=True)
class Decomposition(Stacked):
    """Some series that have the same kind of scale, in their parts."""

    shape: Shape
    seasonal: Floats
    """On the shape's scale, with the periods ahead."""
    level: Floats
    """A rough one."""
    expected: Floats
    """That level plus the seasons, by which the periods were weighted."""
    cleaned: Floats
    adjusted: Standardised
    """Without seasons and outliers."""
    models: NoiseModels
    parts: Objects

    @property
    def series(self) -> SeriesBatch:
        return self.shape.scale.series


def decomposed(series: SeriesBatch, mass: float) -> Iterator[Decomposition]:
    """Each series is in one of these. They part ways as they choose scales, and as they settle."""
    pending = [_Guess.first(series)]
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        rounds = [each for guess in pending for each in guess.by_scale()]
        pending = []
        for guess, scale in rounds:
            found = guess.decomposition(scale, mass)
            is_settled = guess.agrees_with(found) | (not rounds_left)
            if is_settled.any():
                yield found[is_settled]
            if not is_settled.all():
                pending.append(_Guess.after(found[~is_settled], guess.variances[~is_settled]))


def of_sampling_alone(series: SeriesBatch, mass: float) -> Decomposition:
    """With no seasons or outliers, and with the variance that the counts or the rows give."""
    if np.isnan(dispersion := series.sampling_dispersion).any():
        raise InputError("`independent=True` needs several values a period, to show their noise.")
    scale, values, count = robust_scale(series), series.values, series.count
    sampling = scale.sampling_variance(values, series.sizes)
    if not series.is_counted:
        sampling = sampling * dispersion / scale.unit**2
    scaled, positions = scale.forward(values, series.sizes), series.positions[:, :count]
    adjusted = Standardised.of(positions, scaled, sampling, sampling, series.ties)
    adjusted = replace(adjusted, prior_df=KNOWN_DF)
    found, none = levels.segmentations(adjusted, WHITE, mass), Segmentation.none(count)
    parts = objects(
        Parts(each, calendar.timeline, [], None, np.zeros(count), each.values, cuts, none)
        for each, calendar, cuts in zip(series.members, series.calendars, found, strict=True)
    )
    seasonal = np.zeros_like(series.positions)
    return Decomposition(
        Shape.of(scale, 0), seasonal, values, values, values, adjusted, WHITE, parts
    )


@dataclass(frozen=True)
class _Guess(Stacked):
    """What a round starts from."""

    series: SeriesBatch
    cleaned: Floats
    level: Floats
    is_start: Mask
    cycles: Objects
    patterns: Objects
    """Each series' changes of pattern, in that cycle. Once found, they stay."""
    variances: Floats
    """Of the calendar's seasons."""

    @staticmethod
    def first(series: SeriesBatch) -> "_Guess":
        calendar, count = series.calendars[0], series.count
        shortest_cycle = len(calendar.cycles[0].labels) if calendar.cycles else 0
        level = local_level(series.values, max(_reach(count), shortest_cycle))
        return _Guess(
            series=series,
            cleaned=_cleaned(Shape.of(robust_scale(series)), np.zeros_like(level), level)[0],
            level=level,
            is_start=np.tile(np.arange(count) == 0, (len(series), 1)),
            cycles=objects([None] * len(series)),
            patterns=objects([Segmentation.none(count)] * len(series)),
            variances=np.full((len(series), len(calendar.seasons)), ABSENT),
        )

    @staticmethod
    def after(found: Decomposition, variances: Floats) -> "_Guess":
        starts = [each.levels.likely_starts for each in found.parts]
        return _Guess(
            series=found.series,
            cleaned=found.cleaned,
            level=found.level,
            is_start=start_mask(starts, found.series.count),
            cycles=objects(each.cycle for each in found.parts),
            patterns=objects(each.patterns for each in found.parts),
            variances=variances,
        )

    def agrees_with(self, found: Decomposition) -> Mask:
        """Whether each series' cuts are those that it was fitted with, to within a period."""

        def agrees(is_start: Mask, patterned: Segmentation, parts: Parts) -> bool:
            given, starts = np.flatnonzero(is_start), parts.levels.likely_starts
            is_alike = len(given) == len(starts) and np.abs(given - starts).max() <= 1
            return bool(is_alike and (patterned.cuts or not parts.patterns.cuts))

        return np.array(list(map(agrees, self.is_start, self.patterns, found.parts)))

    def by_scale(self) -> Iterator[tuple["_Guess", Additive]]:
        """The seasons are chosen on a robust scale, and then each series' scale by its evidence."""
        series, fit = self.series, self._fit(Shape.of(robust_scale(self.series)))
        variances = fit.best_variances(self.variances)
        whole = Segments(self.is_start & (np.arange(series.count) == 0))
        lines = whole.straight_lines(series.positions, self.cleaned)
        guess = replace(self, variances=variances[:, : self.variances.shape[1]])

        def scale_of(kind: int, rows: Indices) -> Additive:
            return SCALES[kind].of(series[rows], self.cleaned[rows], lines[rows])

        is_possible = possible_scales(series, self.cleaned, self.level, lines)
        heights = np.where(is_possible, 0, -np.inf)
        for kind, is_tried in enumerate(is_possible & (is_possible.sum(axis=0) > 1)):
            if len(rows := np.flatnonzero(is_tried)):
                heights[kind, rows] = guess[rows]._log_evidence(Shape.of(scale_of(kind, rows)))
        for kind, rows in rows_by(heights.argmax(axis=0)):
            yield guess[rows], scale_of(kind, rows)

    def decomposition(self, scale: Additive, mass: float) -> Decomposition:
        """Given these cuts: the seasons, the outliers, and then the cuts again."""
        series, count, shape = self.series, self.series.count, self._best_shape(scale)
        scaled = scale.forward(self.cleaned, series.sizes)
        seasonal, spent, names = self._seasonal(shape, scaled)
        rough = local_level(scaled - seasonal[:, :count], _reach(count))
        expected = scale.mean(rough + seasonal[:, :count])
        cleaned, prob_outlier, scaled = _cleaned(shape, seasonal[:, :count], expected)
        adjusted = replace(shape.standardised(scaled, expected), df_share=1 - spent / count)
        coarse = levels.without_ripples(adjusted)

        cycles, patterned = self._patterns(coarse, seasonal[:, :count] / coarse.sd, names, mass)
        timelines = [each.timeline for each in series.calendars]
        found = levels.segmentations(coarse, NOISE, mass)
        own = series.members, timelines, names, cycles, prob_outlier, cleaned, found, patterned
        parts = objects(Parts(*each) for each in zip(*own, strict=True))
        return Decomposition(
            shape, seasonal, scale.mean(rough), expected, cleaned, adjusted, NOISE, parts
        )

    def _patterns(
        self, adjusted: Standardised, seasonal: Floats, names: list[list[str]], mass: float
    ) -> tuple[Objects, Objects]:
        """Each series' main cycle, and the changes of its pattern."""
        calendars, cycles, found = self.series.calendars, self.cycles.copy(), self.patterns.copy()
        main = np.array(list(map(_main_cycle, calendars, names)))
        main[[bool(each.cuts) for each in found]] = -1
        for at, rows in rows_by(main):
            if at >= 0:
                cycles[rows] = objects(each.cycles[at] for each in calendars[rows])
                cycle = self.series[rows].phases(at), len(cycles[rows[0]].labels)
                shifts = patterns.clock_shifts(seasonal[rows], calendars[0].timeline)
                found[rows] = patterns.segmentations(adjusted[rows], *cycle, shifts, mass)
        return cycles, found

    def _best_shape(self, scale: Additive) -> Shape:
        shape = Shape.of(scale)
        if len(rows := np.flatnonzero(shape.share_matters(self.level))):
            guess, scale = self[rows], scale[rows]
            heights = [guess._log_evidence(Shape.of(scale, each)) for each in EXCESS_SHARES]
            shape.excess_share[rows, 0] = np.take(EXCESS_SHARES, np.argmax(heights, axis=0))
        return shape

    def _seasonal(self, shape: Shape, scaled: Floats) -> tuple[Floats, Floats, list[list[str]]]:
        """The seasons' sum, the degrees of freedom that they took, and their names.

        To those of the calendar is added the strongest wave in what they leave. The slow ones are
        chosen afresh, with the strongest step and bend as rivals.
        """
        series, count = self.series, self.series.count

        def without_lines(values: Floats) -> Floats:
            return values - Segments(self.is_start).straight_lines(
                series.positions[:, :count], values
            )

        fit, variances = self._fit_of_present(shape)
        left = without_lines(scaled - fit.seasonal(variances)[0][:, :count])
        # A shorter wave than the main cycle would stand in for a change in its pattern.
        cycles = series.calendars[0].cycles
        main = map(_main_cycle, series.calendars, self._names(self.variances))
        shortest = np.array([[1.5 * len(cycles[at].labels) if at >= 0 else 2] for at in main])
        wave, lengths = strongest_wave(series.positions, left, shortest)
        rivals = strongest_changes(without_lines(scaled), series.positions.shape[1])
        fit = self._fit(shape, [*self._seasons(), wave, *rivals])
        variances = fit.best_variances(self.variances[:, : len(cycles)])
        names = self._names(variances)
        for own, cycle, patterned in zip(names, self.cycles, self.patterns, strict=True):
            own += [cycle.name] if patterned.cuts and cycle.name not in own else []
        for row in np.flatnonzero(variances[:, -len(rivals) - 1] > ABSENT):
            names[row].append(f"{lengths[row]:.3g}-period")
        return *fit.seasonal(variances, left_out=len(rivals)), names

    def _names(self, variances: Floats) -> list[list[str]]:
        """Of the calendar's seasons that each series has."""
        names = [each.name for each in self.series.calendars[0].seasons]
        present = (variances[:, : len(names)] > ABSENT).tolist()
        return [list(dict.fromkeys(compress(names, each))) for each in present]

    def _seasons(self) -> list[Season]:
        """The calendar's, and then the changes of pattern."""
        by_season = zip(*(each.seasons for each in self.series.calendars), strict=True)
        seasons = [
            replace(own[0], columns=np.stack([each.columns for each in own], axis=1))
            for own in by_season
        ]
        changed = list(zip(self.cycles, self.patterns, strict=True))
        return seasons + patterns.later_seasons(changed, self.series.positions.shape[1])

    def _fit(self, shape: Shape, seasons: Sequence[Season] | None = None) -> SeasonalFit:
        seasons = self._seasons() if seasons is None else seasons
        return SeasonalFit(shape, self.cleaned, self.level, seasons, self.is_start)

    def _fit_of_present(self, shape: Shape) -> tuple[SeasonalFit, Floats]:
        """On the seasons that any of the series has, with their variances."""
        seasons = self._seasons()
        changes = len(seasons) - self.variances.shape[1]
        later = np.full((len(self.series), changes), patterns.DEPARTURE_VARIANCE)
        variances = np.hstack([self.variances, later])
        is_used = variances.max(axis=0) > ABSENT
        return self._fit(shape, list(compress(seasons, is_used))), variances[:, is_used]

    def _log_evidence(self, shape: Shape) -> Floats:
        fit, variances = self._fit_of_present(shape)
        return fit.log_evidence(variances)


def _reach(count: int) -> int:
    return min(max(_LEAST_REACH, count // 20), _MOST_REACH, count // 2)


def _main_cycle(calendar: Calendar, seasons: Sequence[str]) -> int:
    """The place of the shortest that the series has, or else that its dates give; or −1."""
    if calendar.cycles and calendar.timeline.in_seconds:
        return 0
    return next((at for at, each in enumerate(calendar.cycles) if each.name in seasons), -1)


def _cleaned(shape: Shape, seasonal: Floats, expected: Floats) -> tuple[Floats, Floats, Floats]:
    """The values, each drawn towards its neighbours by its probability of being an outlier; those
    probabilities; and the same values on the scale, without the seasons."""
    scale, series = shape.scale, shape.scale.series
    scaled = scale.forward(series.values, series.sizes) - seasonal
    probability, distances = outlying(
        scaled,
        shape.variances(expected, series.sizes),
        scale.outlier_variance(expected, series.sizes),
        [series.phases(at) for at in range(len(series.calendars[0].cycles))],
        series.ties,
    )
    scaled = scaled - probability * distances
    moved = scale.inverse(scaled + seasonal, series.sizes)
    return np.where(probability > 0, moved, series.values), probability, scaled
