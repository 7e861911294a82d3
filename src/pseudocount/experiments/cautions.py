"""What an analysis allowed for, what it doubts, and what it can only warn of."""

import numpy as np

from pseudocount.errors import Remark, warn
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.standings import Findings
from pseudocount.formats import compact, counted, number
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.variance.dispersion import LEAST, dispersion_note
from pseudocount.numerics.arrays import divide

_SWAYING, _FEW_VALUES = 0.4, 15
"""Values decide the answer if the largest moves z this far, or if they are in effect this few."""
_WORTH_SAYING = 0.05
"""Of excess dispersion, or the skewness of a mean. Less moves a tail of 2.5% by half a point."""
_IMBALANCED = 4.0
"""A z-score that randomised arms reach in one test of 16,000."""


def allowances(analysis: Analysis, findings: Findings) -> list[str]:
    estimator, family, notes = analysis.estimator, analysis.metric.FAMILY, []
    if isinstance(family, ConjugateFamily):
        if findings.dispersion and findings.dispersion > 1 + _WORTH_SAYING:
            rows = "Users" if analysis.design.unit else "Rows"
            varying = rows if analysis.cells.df.any() else "Lifts from period to period"
            notes.append(dispersion_note(varying, findings.dispersion, family.DRAWS))
    else:
        if abs(estimator.skewness) > max(_WORTH_SAYING * np.sqrt(analysis.rows.min()), 1):
            notes.append(f"The intervals allow for skewness ({number(estimator.skewness, 2)}).")
        arms = analysis.sums.arm
        borrowing = (arms.df < LEAST - 1) | (arms.observed_variance == 0)
        if analysis.cells.df.any() and borrowing.any():
            some = counted(int(borrowing.sum()), "arm")
            notes.append(f"{some} had too little spread for an SD, and used the pooled SD.")
    if analysis.rules.covariates:
        notes.append(f"Adjusting reduced the variance by {analysis.cells.explained:.1%}.")
    return notes


def doubts_about_covariates(analysis: Analysis) -> list[str]:
    """What was known before the test is alike in randomised arms."""
    if (imbalance := analysis.cells.imbalance) is None:
        return []
    scores = imbalance.reshape(-1, 2).max(axis=1)  # of its values, and of its blanks
    return [
        Remark(
            f"{name} differs between the arms by more than chance, so adjusting for it may hide "
            "the lift.",
            "If the test could affect it, drop it from `adjust=`; if not, check the assignment.",
        )
        for name, score in zip(analysis.rules.covariates, scores, strict=True)
        if score > _IMBALANCED
    ]


def caution(analysis: Analysis, findings: Findings) -> None:
    cells, subject = analysis.cells, analysis.metric.subject
    if unused := cells.rows[~analysis.strata.used & (cells.size > 0)].sum():
        warn(
            f"{counted(unused, 'row')} of {subject!r} went unused for the lift: the segment "
            "or period has no control, or only the control."
        )
    if np.isnan(findings.standings["relative_lift"].astype(float)).any():
        for option, fate in ("min_lift", "is ignored"), ("margin", "cannot be met"):
            if getattr(analysis.rules, option):
                warn(
                    Remark(
                        f"The control's mean of {subject!r} is not clearly above 0, so it has no "
                        "lift in per cent.",
                        f"`{option}=` {fate} for it.",
                    )
                )
    if _few_decide(analysis, findings):
        advice = "A lower `cap=`" if analysis.rules.cap else "`cap=99.9%`"
        warn(
            Remark(
                f"A few large values of {subject!r}, up to "
                f"{compact(analysis.stats.highest.max())}, decide much of the answer.",
                f"{advice} would limit them.",
            )
        )


def _few_decide(analysis: Analysis, findings: Findings) -> bool:
    cells, metric, highest = analysis.cells, analysis.metric, analysis.stats.highest
    rows, skewness = analysis.rows.sum(), analysis.estimator.skewness
    if not metric.CAN_BE_CAPPED or highest.max() == 1:
        return False
    if skewness < 1:
        return False
    if rows / skewness**2 < _FEW_VALUES:
        return True
    if metric.is_ratio:  # the largest value need not be the one furthest out
        return False
    widths = findings.standings["difference_upper"] - findings.standings["difference_lower"]
    standard_error = widths.max() / 4
    sway = (highest - divide(cells.total, cells.rows)) / analysis.by_arm(cells.size)[analysis.arm]
    return bool(sway.max() >= _SWAYING * standard_error)
