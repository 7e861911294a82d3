"""What happened to one series, in a few sentences. The most urgent comes first."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pseudocount import formats
from pseudocount.changepoints.findings import Question, SeriesFindings
from pseudocount.changepoints.kinds import LEVEL, PATTERN, ROWS, SLOPE, Change
from pseudocount.changepoints.levels import SHORTEST
from pseudocount.changepoints.mix import Attribution
from pseudocount.changepoints.panel import Panel
from pseudocount.errors import Remark, spelled
from pseudocount.formats import capitalised, counted, listed, probability, shortened
from pseudocount.report.quantities import Style, as_percent, percent_style

_NEARLY_ALL = 0.8
"""A share from the mix that, where no segment has clearly moved, is called all."""
_LOST = 0.01
"""A value under this share of its own interval's width is shown as 0."""
SIDES = "before", "after"


def style_of(lower: float, upper: float, in_percent: bool = False) -> Style:
    """Fine enough for an interval, and with no more digits than an exact value has."""
    if in_percent:
        return as_percent(style_of(100 * lower, 100 * upper))
    exact = upper - lower < 1e-3 * abs(upper)
    return (
        (lambda value: formats.compact(value, 6)) if exact else formats.style_for([lower], [upper])
    )


def before_and_after(row: Mapping[str, Any], in_percent: bool) -> tuple[str, str]:
    """A change's two values, with the digits that the wider of their intervals deserves."""
    sides = [(row[side], row[f"{side}_lower"], row[f"{side}_upper"]) for side in SIDES]
    _, lower, upper = max(sides, key=lambda side: side[2] - side[1])
    show = style_of(lower, upper, in_percent)
    if row["kind"] == ROWS:
        show = partial(formats.compact, digits=3)
    before, after = (
        show(0 if abs(value) < _LOST * (upper - lower) else value) for value, lower, upper in sides
    )
    return before, after


def estimates_of(change: Change) -> dict[str, Any]:
    """The fields of a change that say what it was, and what it became."""
    fields: dict[str, Any] = {"kind": change.kind}
    for side, (value, lower, upper) in zip(SIDES, (change.before, change.after), strict=True):
        fields |= {side: value, f"{side}_lower": lower, f"{side}_upper": upper}
    return fields


@dataclass(frozen=True)
class ChangeSentences:
    panel: Panel
    question: Question
    found: SeriesFindings
    in_percent: bool = False
    """Whether the series is a proportion, to be written in per cent."""

    def number(self, value: float, kind: str = LEVEL) -> str:
        in_percent = self.in_percent and kind != ROWS
        return (as_percent(formats.number) if in_percent else formats.number)(value)

    def style(self, lower: Iterable[float], upper: Iterable[float]) -> Style:
        return (percent_style if self.in_percent else formats.style_for)(lower, upper)

    def headline(self) -> str:
        return Remark.joined([*self.alarms(), *self._history(), *self._reassurance()])

    def period(self, place: int) -> str:
        return self._named(self.found.series.periods[place].as_py())

    def gaps(self) -> str:
        runs = [
            self._named(a) if a == b else f"{self._named(a)} to {b}" for a, b in self.found.gaps
        ]
        return f"There are no data for {listed(runs)}."

    def least_change(self) -> str:
        return f"{formats.compact(100 * self.question.min_change)}% or more"

    def alarms(self) -> list[str]:
        """What is wrong with the newest period."""
        latest, sentences = self.found.latest, []
        opening = f"The latest {self._unit}, {self._named(latest.period)},"
        if self.found.has_stopped:
            sentences.append(
                f"It has stopped: there are no data after {self._named(latest.period)}."
            )
        if loss := self.found.loss:
            sentences.append(
                Remark(
                    f"Since {self._named(loss.since)}, {loss.of} has been at {loss.share_left:.0%} "
                    "of what was usual.",
                    f"{spelled('If that is the new normal, give `accept=`')} with {loss.since}.",
                )
            )
        if latest.unusual:
            show = self.style([latest.lower], [latest.upper])
            sentences.append(
                f"{opening} is unusually {'low' if latest.raw < latest.mean else 'high'}: "
                f"{self._measure} was {show(latest.raw)}, where {show(latest.lower)} to "
                f"{show(latest.upper)} was expected."
            )
        elif latest.rows_unusual:
            sentences.append(f"{opening} has an unusual number of rows.")
        elif self.found.has_just_changed:
            sentences.append(
                f"A change is new, at {self.period(self.found.changes[-1].cut.place)}."
            )
        if sentences and not self.found.needs_a_look:
            why = "is a recovery" if self.found.has_recovered else "could be chance"
            sentences.append(f"That {why}, so the check passes.")
        if latest.unfinished and (latest.unusual or latest.rows_unusual):
            sentences.append(f"That {self._unit} looks unfinished.")
        if (part := self.found.unfinished) and part.unusual:
            sentences.append(
                f"{capitalised(self._named(part.period))} is not over, but {self._measure} is "
                f"already unusual, at {self.number(part.raw)}."
            )
        return sentences

    @property
    def _unit(self) -> str:
        return self.found.series.timeline.unit

    @property
    def _measure(self) -> str:
        return self.panel.measure

    def _named(self, label: str) -> str:
        timeline = self.found.series.timeline
        return label if timeline.in_seconds else formats.named(label, self.panel.watch.over)

    def _reassurance(self) -> list[str]:
        found, sentences = self.found, []
        if self.question.is_checked and not found.needs_a_look:
            period = self._named(found.latest.period)
            sentences.append(f"The latest complete {self._unit}, {period}, passes the check.")
        if found.gaps and not found.has_stopped:
            sentences.append(self.gaps())
        if found.latest.unfinished and not (found.latest.unusual or found.latest.rows_unusual):
            sentences.append(f"The latest {self._unit} looks unfinished.")
        if found.unfinished and not (found.unfinished.unusual or found.loss):
            period = capitalised(self._named(found.unfinished.period))
            sentences.append(f"{period} is not over, and shows nothing unusual so far.")
        return sentences

    def _history(self) -> list[str]:
        found, series = self.found, self.found.series
        span = f"Over {counted(len(series), self._unit)}"
        if found.latest.unusual:
            span = f"Otherwise, over {counted(len(series), self._unit)}"
        if found.is_too_short:
            fewest = counted(2 * SHORTEST, self._unit)
            return [
                f"{span}, {self._measure} is about {self._level()}.",
                f"It takes {fewest} to show a change.",
            ]
        none = f"The probability of no change is {probability(found.prob_no_change)}."
        if not found.changes:
            return [f"{span}, {self._measure} {self._unchanged()}.", none]
        # A change in the metric matters more than one in its rows, and a level more than the rest.
        at, change = max(
            enumerate(found.changes), key=lambda each: (each[1].kind == LEVEL, _reach(each[1]))
        )
        sentences = [f"{span}, {self._event(change)}."]
        if len(found.changes) > 1:
            sentences = [
                f"{span}, there were {len(found.changes)} changes.",
                f"In the largest, {self._event(change)}.",
            ]
        if mix := found.attributions[at]:
            sentences.append(self._cause(mix, change))
        if change.kind != ROWS and (lost := [each for each in found.changes if each.kind == ROWS]):
            sentences.append(f"{capitalised(self._event(lost[-1]))}.")
        if found.trend is not None and change.kind != SLOPE:
            sentences.append(f"It is now {self._trend()}.")
        return [*sentences, none]

    def _unchanged(self) -> str:
        found = self.found
        if found.hidden:
            return f"has no change of {self.least_change()}"
        if found.prob_no_change < 0.5:
            return "has probably moved, but at no clear date"
        if found.trend is not None:
            return f"follows a steady trend, {self._trend()}"
        return f"shows no change from about {self._level()}"

    def _level(self) -> str:
        level, lower, upper = self.found.level.mean(axis=1)
        return style_of(lower, upper, self.in_percent)(level)

    def _trend(self) -> str:
        assert self.found.trend is not None
        slope, *ends = self.found.trend
        lower, upper = map(self._step, sorted(np.abs(ends)))
        way = "rising" if slope > 0 else "falling"
        return f"{way} by {self._step(slope)} ({lower} to {upper}) per {self._unit}"

    def _step(self, slope: float) -> str:
        size = abs(slope)
        return f"{formats.number(100 * size)} points" if self.in_percent else formats.number(size)

    def _course(self, estimate: Iterable[float], other: float) -> str:
        """It is flat if it may be 0, and is the gentler of a change's two slopes."""
        slope, lower, upper = estimate
        if lower <= 0 <= upper and abs(slope) < abs(other):
            return "flat"
        return f"{'rising' if slope > 0 else 'falling'} by {self._step(slope)} per {self._unit}"

    def _event(self, change: Change) -> str:
        cut, before, after = change.cut, change.before[0], change.after[0]
        was, became = before_and_after(estimates_of(change), self.in_percent)
        moved = f"{'rose' if after > before else 'fell'} from {was} to {became}"
        if change.kind == SLOPE:
            was, became = self._course(change.before, after), self._course(change.after, before)
            what = f"the trend in {self._measure} went from {was} to {became}"
        elif change.kind == PATTERN:
            cycle = self.found.parts.cycle
            what = f"the {cycle and cycle.name} pattern changed: "
            what += f"for {change.phase}, {self._measure} {moved}"
        elif change.kind == ROWS:
            what = f"the number of rows per {self._unit} {moved}"
        elif change.kind == LEVEL:
            what = f"{self._measure} {moved}"
        else:
            what = f"the spread (SD) of {self._measure} {moved}"
        when = f"{what} at {self.period(cut.place)}"
        if cut.earliest == cut.latest:
            return when
        ends = (self.found.series.periods[each].as_py() for each in (cut.earliest, cut.latest))
        return f"{when} ({formats.mass_label(self.question.mass)} interval {' to '.join(ends)})"

    def _cause(self, mix: Attribution, change: Change) -> str:
        order = np.argsort(-np.nan_to_num(np.abs(mix.contribution)))
        moved = [shortened(str(self.panel.segments[at]), 30) for at in order if mix.moved[at]]
        within = self.panel.watch.within
        segments = f"{listed(moved)} moved" if moved else f"no {within} clearly moved"
        if self.panel.watch.is_summed or change.kind == ROWS:
            return f"By {within}, {segments}."
        if not moved and mix.from_mix > _NEARLY_ALL:
            return f"All of it comes from the mix of {within}: {segments}."
        return f"The mix of {within} accounts for {mix.from_mix:.0%} of it, and {segments}."


def _reach(change: Change) -> float:
    return abs(change.after[0] - change.before[0]) if change.kind == LEVEL else change.size
