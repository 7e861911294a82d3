"""What an analysis allowed for, and what it can only warn of."""

import numpy as np

from pseudocount.errors import warn
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.standings import Findings
from pseudocount.formats import compact, counted
from pseudocount.metrics.variance.skewness import is_clear
from pseudocount.numerics.arrays import divide

_SWAYING, _FEW_VALUES = 0.4, 15
"""Values decide the answer if the largest moves z this far, or if they are in effect this few."""
_IMBALANCED = 4.0
"""A z-score that randomised arms reach in one test of 16,000."""


def allowances(analysis: Analysis) -> list[str]:
    design = analysis.design
    notes = analysis.variance.allowances(analysis.sums, "Users" if design.unit else "Rows")
    if analysis.rules.covariates:
        notes.append(f"Adjusting reduced the variance by {analysis.cells.explained:.1%}.")
    return notes


def caution(analysis: Analysis, findings: Findings) -> None:
    cells, subject = analysis.cells, analysis.metric.subject
    if unused := cells.rows[~analysis.strata.used & (cells.size > 0)].sum():
        warn(
            f"{counted(unused, 'row')} of {subject!r} went unused for the lift: the segment "
            "or period has no control, or only the control."
        )
    if cells.imbalance is not None:
        scores = cells.imbalance.reshape(-1, 2).max(axis=1)
        for name, score in zip(analysis.rules.covariates, scores, strict=True):
            if score > _IMBALANCED:
                warn(
                    f"{name} differs between the arms by more than chance. If the test "
                    "could affect it, `adjust=` hides part of the lift."
                )
    if np.isnan(findings.standings["relative_lift"].astype(float)).any():
        for option, fate in ("min_lift", "is ignored"), ("margin", "cannot be met"):
            if getattr(analysis.rules, option):
                warn(
                    f"`{option}=` {fate} for {subject!r}: its control's mean is not clearly above "
                    "0, so it has no lift in per cent."
                )
    if _few_decide(analysis, findings):
        advice = "A lower `cap=`" if analysis.rules.cap else "`cap=99.9%`"
        warn(
            f"A few large values of {subject!r}, up to {compact(analysis.stats.highest.max())}, "
            f"decide much of the answer. {advice} would limit them."
        )


def _few_decide(analysis: Analysis, findings: Findings) -> bool:
    cells, metric, highest = analysis.cells, analysis.metric, analysis.stats.highest
    rows, skewness = analysis.sampling.rows.sum(), analysis.sampling.skewness
    if not metric.CAN_BE_CAPPED or highest.max() == 1:
        return False
    if skewness < 0 or not is_clear(skewness, rows):
        return False
    if rows / skewness**2 < _FEW_VALUES:
        return True
    if metric.is_ratio:  # the largest value need not be the one furthest out
        return False
    widths = findings.standings["difference_upper"] - findings.standings["difference_lower"]
    standard_error = widths.max() / 4
    sway = (highest - divide(cells.total, cells.rows)) / analysis.by_arm(cells.size)[analysis.arm]
    return bool(sway.max() >= _SWAYING * standard_error)
