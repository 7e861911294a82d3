"""Which arm is best, by how much, and whether the arms differ at all."""

import numpy as np
import pyarrow as pa

from pseudocount.analysis import counted_arms, measured_arms
from pseudocount.analysis.answers import Coverage, cell_labels
from pseudocount.analysis.columns import Columns
from pseudocount.analysis.comparison import Comparison
from pseudocount.analysis.priors import PriorChoice
from pseudocount.analysis.standings import Findings, Rules
from pseudocount.analysis.totals import Totals
from pseudocount.analysis.wording import shortened
from pseudocount.errors import InputError

MOST_ARMS = 100
"""The limit on arms, or on arms times categories."""


def compare_arms(
    totals: Totals,
    columns: Columns,
    prior: PriorChoice,
    coverage: Coverage,
    *,
    control: str | None = None,
    noise_sd: float | None = None,
    lower_is_better: bool = False,
) -> Comparison:
    """Every arm against the others, and against the control, which is by default the first."""
    columns.review(totals)
    if noise_sd is not None and (not columns.value or columns.paired_by):
        raise InputError("--noise-sd goes with --value, and without --paired-by.")
    arms = totals.groups.unique()
    _check_size(len(arms), f"Column {columns.by!r} has {len(arms):,} arms")
    names = arms.to_pylist()
    if len(names) < 2:
        raise InputError(f"There is only one arm, {shortened(names[0])!r}. Check --by.")
    rules = Rules(_position(control, names), coverage.mass, lower_is_better)
    labels = {"group": arms}
    if columns.category:
        _, categories, grid = columns.shares(totals)
        _check_size(grid.size, f"There are {len(arms)} arms by {len(categories):,} categories")
        labels = cell_labels(arms, categories)
        findings = counted_arms.compare_shares(grid, categories.to_pylist(), prior, rules)
    else:
        findings = _findings(totals, columns, prior, rules, noise_sd)
    lower, upper = coverage.of(findings.posterior)
    estimates = {"mean": findings.posterior.mean(), "lower": lower, "upper": upper}
    return Comparison(
        table=pa.table({**labels, **findings.counts, **estimates, **findings.standings}),
        findings=findings,
        columns=columns,
        control=names[rules.control],
        lower_is_better=lower_is_better,
        prior=findings.bayes_factors["chosen"][0],
        coverage=coverage,
        rows=totals.rows - findings.rows_unused,
        left_out=totals.left_out + findings.rows_unused,
    )


def _findings(
    totals: Totals, columns: Columns, prior: PriorChoice, rules: Rules, noise_sd: float | None
) -> Findings:
    stats = totals.moments
    if stats is None:
        if not totals.size.all():
            empty = totals.groups[int(np.argmin(totals.size))].as_py()
            raise InputError(f"Arm {shortened(empty)!r} has no trials or exposure to compare.")
        return counted_arms.compare_rates(columns.kind, totals.hits, totals.size, prior, rules)
    if columns.paired_by:
        values, rows = (totals.crossed(each)[2] for each in (stats.mean, stats.count))
        return measured_arms.compare_paired(values, rows, prior, rules)
    if noise_sd is None:
        return measured_arms.compare_unpaired(stats, prior, rules)
    return measured_arms.compare_known_noise(stats, noise_sd, prior, rules)


def _check_size(size: int, found: str) -> None:
    if size > MOST_ARMS:
        raise InputError(
            f"{found}; the limit is {MOST_ARMS}. Check the columns, or rank many with `rates`."
        )


def _position(control: str | None, names: list[str]) -> int:
    if control is None:
        return 0
    if control.strip() not in names:
        shown = ", ".join(repr(shortened(name)) for name in names[:10])
        raise InputError(f"--control {control!r} is not an arm. The arms include {shown}.")
    return names.index(control.strip())
