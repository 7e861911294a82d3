"""Lifts that fade or grow over the periods of a test."""

from dataclasses import dataclass

import numpy as np

from pseudocount.experiments.analysis import Analysis


@dataclass(frozen=True)
class Stretch:
    first: str
    last: str
    lift: float


@dataclass(frozen=True)
class Trend:
    """A variant's lift in the first third of its periods, and in the last."""

    arm: str
    early: Stretch
    late: Stretch
    is_relative: bool

    @property
    def is_fading(self) -> bool:
        """Whether it ends nearer to 0 than it began, on either side."""
        return abs(self.late.lift) < abs(self.early.lift)


def trends_of(analysis: Analysis) -> list[Trend]:
    """The analysis must have periods."""
    rules, sums, trends = analysis.rules, analysis.by_period, []
    for arm in np.flatnonzero(rules.variants)[analysis.period_lifts.has_trend()]:
        ran = np.flatnonzero(sums.arm.size[:, arm])
        third = -(-len(ran) // 3)
        ends = ran[:third], ran[-third:]
        own, base = (
            np.array([each.total[at, arm].sum() / each.size[at, arm].sum() for at in ends])
            for each in sums
        )
        is_relative = bool(base.min() > 0 and analysis.estimator.floor == 0)
        moves = own / base - 1 if is_relative else own - base
        early, late = (
            Stretch(rules.periods[at[0]], rules.periods[at[-1]], float(move))
            for at, move in zip(ends, moves, strict=True)
        )
        trends.append(Trend(rules.arms[arm], early, late, is_relative))
    return trends
