"""What an analysis allowed for, and what it can only warn of."""

import numpy as np

from pseudocount.errors import warn
from pseudocount.experiments import skew
from pseudocount.experiments.analysis import Analysis
from pseudocount.experiments.dispersion import CountNoise
from pseudocount.experiments.standings import Findings
from pseudocount.formats import compact, counted, number
from pseudocount.metrics.conversions import Conversions
from pseudocount.numerics.arrays import divide

_SWAYING, _FEW_VALUES = 0.4, 15
"""Values decide the answer if the largest moves z this far, or if they are in effect this few."""
_IMBALANCED = 4.0


def allowances(analysis: Analysis, findings: Findings) -> list[str]:
    noise, design, notes = analysis.noise, analysis.design, []
    if isinstance(noise, CountNoise) and findings.dispersion and findings.dispersion > 1.05:
        varying = "Periods" if noise.from_periods else "Users" if design.unit else "Rows"
        things = "trials" if isinstance(analysis.metric, Conversions) else "events"
        notes.append(
            f"{varying} vary {number(findings.dispersion, 2)} times as much as independent "
            f"{things} would (the dispersion), which is allowed for."
        )
    if isinstance(noise, skew.MeanNoise) and noise.skewed:
        notes.append(f"The values are skewed ({number(noise.skew, 2)}), which is allowed for.")
    if design.adjust:
        notes.append(f"Adjusting took out {analysis.cells.explained:.1%} of the variance.")
    return notes


def caution(analysis: Analysis, findings: Findings) -> None:
    cells, subject = analysis.cells, analysis.metric.subject
    if unused := cells.rows[~analysis.strata.used & (cells.size > 0)].sum():
        warn(
            f"{counted(unused, 'row')} of {subject!r} had no part in the lift: their segment or "
            "period lacks the control, or has nothing else."
        )
    if cells.imbalance is not None:
        scores = cells.imbalance.reshape(-1, 2).max(axis=1)
        for name, score in zip(analysis.design.adjust, scores, strict=True):
            if score > _IMBALANCED:
                warn(
                    f"Column {name!r} differs between the arms by more than chance. If the test "
                    "could affect it, `adjust=` hides part of the lift."
                )
    if (
        analysis.rules.min_lift
        and np.isnan(findings.standings["relative_lift"].astype(float)).any()
    ):
        warn(f"{subject!r} has no lift in per cent, so `min_lift=` has no effect on it.")
    if _few_decide(analysis, findings):
        advice = "A lower `cap=`" if analysis.design.cap else "`cap=99.9%`"
        warn(
            f"A few large values of {subject!r}, up to {compact(analysis.stats.highest.max())}, "
            f"decide much of the answer. {advice} would limit them."
        )


def _few_decide(analysis: Analysis, findings: Findings) -> bool:
    cells, roles, lean = analysis.cells, set(analysis.metric.columns), analysis.noise.skew
    rows, highest = np.sum(cells.freedom + 1), analysis.stats.highest
    binary = highest.max() == 1
    if binary or not roles & {"value", "events"} or lean < 0 or not skew.is_plain(lean, rows):
        return False
    widths = findings.standings["difference_upper"] - findings.standings["difference_lower"]
    sway = (highest - divide(cells.total, cells.rows)) / analysis.by_arm(cells.size)[analysis.arm]
    # Where rows differ in size, the largest value need not be the one furthest out.
    swayed = not roles & {"per", "exposure"} and 4 * sway.max() >= _SWAYING * widths.max()
    return bool(swayed or rows / lean**2 < _FEW_VALUES)
