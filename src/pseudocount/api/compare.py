"""`pseudocount.compare`."""

from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import tabled
from pseudocount.api.keywords import Column, Data, Measuring, Values
from pseudocount.api.reading import source_of


@tabled
def compare(
    frame: Data,
    *,
    by: Column = None,
    control: object = None,
    samples: Data = None,
    independent: bool = False,
    within: Column = None,
    over: Column = None,
    cumulative: bool = False,
    split: Any = None,
    min_lift: Values = None,
    margin: Values = None,
    lift_prior: Any = None,
    prior: Any = None,
    mass: float = 0.95,
    hdi: bool = False,
    table: str = "arms",
    **options: Unpack[Measuring],
) -> "pc.CompareAnswer":
    """Each arm's estimate, lift, chance of winning and decision, as a frame like `frame`.

    >>> test = {"arm": ["old", "new"], "won": [0, 1], "played": [1, 1]}
    >>> answer = compare(test, by="arm", successes="won", trials="played", details=True)
    >>> round(answer.table["prob_best"][1], 4), round(answer.bayes_factor_same, 4)
    (0.8333, 0.6667)

    Parameters
    ----------
    frame : FILE... | [NAME=]K/N...
        Data files (- is standard input), or each arm's successes and trials. Python also takes a
        frame, an Arrow stream, or a dict of each arm's K/N.
    by : COL
        The arms. With no metric, the other columns are the counts of a crosstab.
    value : COL
        Measurements, whose means are compared.
    per : COL
        Compare the ratio of `value=` to this, such as revenue per order.
    mean : COL
        The mean of each row's `count=` values, with their `sd=`.
    sd : COL
        Their standard deviation.
    paired_by : COL
        What was measured in every arm.
    noise_sd : SD
        The measurements' noise, if it is known.
    control : ARM
        What lift is measured from. By default, the arm named control, or else the first.
    unit : COL
        The users, whose rows are added up first. By default, the unit is found in the table.
    samples : FILE
        A sheet with a row for each sample of a feature table, whose shares are compared.
    independent
        Take every row, trial and event as independent, and values as normal. Seek no unit or dates.
    within : COL
        Segments: the total is stratified, and each gets a shrunk lift.
    over : COL
        Days or weeks: the lift through time, with a decision that is safe at every look.
    cumulative
        Each row is the total so far, in the order of `over=`, and the last is the answer.
    split : equal|any|W,W...
        The planned shares of users, to check. Weights may be named: old=9,new=1. With any, no
        split was planned.
    min_lift : [METRIC=]X
        A lift too small to matter, such as 1%.
    margin : [METRIC=]X
        The harm that a guardrail must rule out before an arm is chosen, such as 5%.
    lift_prior : [MEAN,]SD
        Shrink lifts under this prior on their logs, such as 5%.
    lower_is_better
        The best arm is the lowest, as for faults.
    table : NAME
        The main table, which CSV holds: arms, segments, trace or curves.
    prior : NAME|A,B
        uniform, jeffreys or two pseudocounts. With `value=`, the effect's Cauchy scale; with
        `noise_sd=`, MEAN,SD. Python also takes a distribution.
    """
    given = {**locals(), **options}
    from pseudocount.api.shares import as_crosstab, shares_answer
    from pseudocount.api.studies import study_of
    from pseudocount.api.typed_counts import COUNTS, as_typed, typed_arms, typed_template
    from pseudocount.experiments.experiment import Request, run_experiment
    from pseudocount.experiments.lift_prior import LiftPrior
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.metrics.shares import Shares
    from pseudocount.report.experiment import ExperimentReport, check_table

    source, given = as_crosstab(source_of(as_typed(frame), options), given)
    if is_typed := not given["by"]:
        source, given = typed_arms(source, given), given | COUNTS | {"by": "arm"}
    shrinking = None if lift_prior is None else LiftPrior.of(lift_prior)
    request = Request(Coverage(mass, hdi), control, split, prior, shrinking, independent)
    if given.get("category") or given.get("crosstab") or samples is not None:
        return shares_answer(source, given, request)
    study = study_of(source, given)
    design = study.design
    if isinstance(design.metrics[0], Shares):  # as one of the `metrics`
        return shares_answer(source, given, request)
    check_table(table, design)
    report = ExperimentReport(run_experiment(study, request), table)
    if is_typed:
        return pc.CompareAnswer(report, typed_template(frame))
    labels = dict(design.keys)
    if report.experiment.accounts:  # the looks are calendar days, and no column's labels
        labels.pop("period", None)
    return pc.CompareAnswer(report, source.template, labels)
