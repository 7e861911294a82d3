"""`pseudocount.compare`."""

from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import tabled
from pseudocount.api.keywords import Column, Counting, Data


@tabled
def compare(
    frame: Data,
    *,
    by: Column = None,
    value: Column = None,
    paired_by: Column = None,
    noise_sd: float | None = None,
    control: object = None,
    lower_is_better: bool = False,
    prior: Any = None,
    mass: float = 0.95,
    hdi: bool = False,
    **options: Unpack[Counting],
) -> "pc.CompareAnswer":
    """Each arm's estimate, chance of being best, expected loss and lift, as a frame like `frame`.

    >>> test = {"arm": ["old", "new"], "won": [0, 1], "played": [1, 1]}
    >>> answer = compare(test, by="arm", successes="won", trials="played", details=True)
    >>> round(answer.table["prob_best"][1], 4), round(answer.bayes_factor_same, 4)
    (0.8333, 0.6667)

    Parameters
    ----------
    frame : FILE... | [NAME=]K/N...
        Data files (- is standard input), or each arm's successes and trials. Python also takes a
        frame or an Arrow stream.
    by : COL
        The arms.
    value : COL
        Measurements, whose means are compared.
    paired_by : COL
        What was measured in every arm.
    noise_sd : SD
        The measurements' noise, if it is known.
    control : ARM
        What lift is measured from. The first by default.
    lower_is_better
        The best arm is the lowest, as for faults.
    prior : NAME|A,B
        uniform, jeffreys or two pseudocounts. With `value=`, the effect's Cauchy scale; with
        `noise_sd=`, MEAN,SD. Python also takes a distribution.
    """
    from pseudocount.experiments.compare import compare_arms
    from pseudocount.experiments.typed_arms import typed_arms
    from pseudocount.io.source import Source
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.metrics.grouping import Grouping
    from pseudocount.report.comparison import ComparisonReport

    source, coverage = Source.of(frame, options), Coverage(mass, hdi)
    roles = {**options, "value": value, "paired_by": paired_by, "noise_sd": noise_sd}
    source, grouping = (source, Grouping.of(roles, by)) if by else typed_arms(source, roles)
    result = compare_arms(
        grouping.total(source), grouping, prior, coverage, control, lower_is_better
    )
    return pc.CompareAnswer(ComparisonReport(result), source.template, grouping.label_columns)
