"""The lift as it stood at the end of each period, with a decision that is safe at every look."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.lift_prior import USUAL, NoisyLikelihood
from pseudocount.experiments.posteriors import Posteriors
from pseudocount.experiments.standings import (
    UNDECIDED,
    LiftBounds,
    Rules,
    ratio_interval,
    with_ends,
)
from pseudocount.numerics.arrays import Floats, Indices, divide


class _Look(NamedTuple):
    """The variants that could be measured at one look, and their rows of the trace."""

    rows: Indices
    likelihood: NoisyLikelihood
    unit: Floats
    arm: Posteriors
    control: Posteriors
    means: tuple[Floats, Floats]


def trace_of(whole: Analysis, looks: Iterable[tuple[int, Analysis | None]]) -> pa.Table:
    """A row for each period and variant. Lifts are empty until there is enough to measure."""
    rules = whole.rules
    variants = [arm for at, arm in enumerate(rules.arms) if at != rules.control]
    periods: list[str] = []
    measured = []
    for place, analysis in looks:
        if analysis and (known := analysis.measured).any():
            arms = np.array(analysis.rules.arms, object)[known]
            rows = len(periods) + np.array(list(map(variants.index, arms)))
            likelihood, unit = analysis.evidence(known)
            measured.append(_Look(rows, likelihood, unit, *analysis.pairs(known)))
        periods += [rules.periods[place]] * len(variants)
    numbers = np.full((5, len(periods)), np.nan)
    decisions = np.full(len(periods), UNDECIDED, object)
    if measured:
        rows = np.concatenate([look.rows for look in measured])
        numbers[:, rows], decisions[rows] = _judged(measured, rules)
    return pa.table(
        {
            "period": pa.array(periods, pa.large_string()),
            "group": variants * (len(periods) // len(variants)),
            **with_ends("relative_lift", *numbers[:3]),
            "safe_lower": numbers[3],
            "safe_upper": numbers[4],
            "decision": decisions,
        }
    )


def _judged(looks: Sequence[_Look], rules: Rules) -> tuple[Floats, Any]:
    """The lift, its interval and its safe bounds; and the decisions. All at once is far quicker."""
    _, likelihoods, units, arms, controls, means = zip(*looks, strict=True)
    likelihood, (own, base) = NoisyLikelihood.joined(likelihoods), np.concatenate(means, axis=1)
    if rules.lift_prior:
        shrunk = likelihood.posterior(rules.lift_prior)
        lift = [shrunk.lift(), *shrunk.interval(rules.mass)]
    else:
        ratio = ratio_interval(Posteriors.joined(arms), Posteriors.joined(controls), rules.mass)
        lift = [divide(own, base, np.nan) - 1, *(ratio - 1)]
    ends = likelihood.confidence_sequence(rules.lift_prior or USUAL, rules.risk)
    safe = LiftBounds.safe(ends, np.concatenate(units), base)
    numbers = np.vstack([np.where(np.isnan(lift[1]), np.nan, lift), safe.relative])
    return numbers, rules.decisions(safe)
