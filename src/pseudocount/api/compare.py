"""`pseudocount.compare`."""

from typing import Any, Unpack

import pseudocount as pc
from pseudocount.api.functions import tabled
from pseudocount.api.keywords import Column, Data, Measuring, Several, Values
from pseudocount.api.reading import source_of


@tabled
def compare(
    frame: Data,
    *,
    by: Column = None,
    control: object = None,
    exclude: Values = None,
    unit: Column = None,
    take: Several = None,
    log: Values = None,
    log_query: str | None = None,
    at: Any = None,
    window: Any = None,
    as_of: Any = None,
    metrics: Any = None,
    adjust: Several = None,
    cap: Values = None,
    independent: bool = False,
    within: Column = None,
    over: Column = None,
    cumulative: bool = False,
    per_period: bool = False,
    split: Any = None,
    min_lift: Values = None,
    margin: Values = None,
    secondary: Several = None,
    fill: Values = None,
    lift_prior: Any = None,
    lower_is_better: bool = False,
    minimise: Several = None,
    maximise: Several = None,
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
        frame or an Arrow stream.
    by : COL
        The arms.
    value : COL
        Measurements, whose means are compared.
    per : COL
        Compare the ratio of `value=` to this, such as revenue per order.
    mean : COL
        The mean of each row's `count=` values, with their `sd=`.
    sd : COL
        Their standard deviation.
    duration : COL
        The time until an event, or until the user was last seen without it.
    observed : COL
        Whether the `duration=` ended in the event: 1/0, true/false or yes/no.
    horizon : X
        Compare the mean of `duration=` up to this. By default, as far as all arms are well known.
    guardrail : COL
        A metric that must not get worse: numbers, or yes and no.
    paired_by : COL
        What was measured in every arm.
    noise_sd : SD
        The measurements' noise, if it is known.
    control : ARM
        What lift is measured from. The first by default.
    exclude : ARM
        An arm to leave out.
    unit : COL
        The users, whose rows are added up first.
    take : [METRIC=]HOW
        What to make of a user's rows: any, count, sum, mean, time, or a percentile such as p95.
    log : FILE
        A log of events to join to the users, who are then the rows of the first table. Repeat it
        for several. Python also takes frames.
    log_query : SQL
        The log's rows, from the database of `log=` or else that of the first table.
    at : COL[,COL]
        The time of an assignment, and of an event if that column has another name.
    window : [FROM,]TO
        How long after assignment a user's events count, such as 7d or 12h; or 7d,8d for one day.
    as_of : TIME
        The present. Later events do not count. Now by default.
    metrics : FILE.toml
        A file that names each metric, with its filter, role and margin. Python also takes a
        `Metric` for each name.
    adjust : [METRIC=]COL
        What was known before the test, to take its part of the noise out. With `log=`, a length
        such as 14d is the same metric for that long before assignment.
    cap : [METRIC=]X
        Lower larger values or events to this, such as 500 or 99.9%. Guardrails only if named.
    independent
        Take every trial and event as independent, and values as normal.
    within : COL
        Segments: the total is stratified, and each gets a shrunk lift.
    over : COL
        Days or weeks: the lift through time, with a decision that is safe at every look.
    cumulative
        The rows are running totals, to be differenced in the order of `over=`.
    per_period
        Each row has only what is new, even if the rows look like running totals.
    split : equal|W,W...
        The planned shares of users, to check. Weights may be named: old=9,new=1.
    min_lift : [METRIC=]X
        A lift too small to matter, such as 1%.
    margin : [METRIC=]X
        The harm that a guardrail must rule out before an arm is chosen, such as 5%.
    secondary : COL
        One of the metrics that only informs, and decides nothing.
    fill : [METRIC=]X|skip
        What a blank cell stands for, such as 0; or skip, to leave such rows out.
    lift_prior : [MEAN,]SD
        Shrink lifts under this prior on their logs, such as 5%.
    lower_is_better
        The best arm is the lowest, as for faults.
    minimise : COL
        A metric or guardrail that is better when lower.
    maximise : COL
        A metric or guardrail that is better when higher.
    table : NAME
        The main table, which CSV holds: arms, segments, trace or curves.
    prior : NAME|A,B
        uniform, jeffreys or two pseudocounts. With `value=`, the effect's Cauchy scale; with
        `noise_sd=`, MEAN,SD. Python also takes a distribution.
    """
    given = {**locals(), **options}
    from pseudocount.api.studies import study_of
    from pseudocount.api.typed_counts import COUNTS, typed_arms
    from pseudocount.experiments.experiment import Request, run_experiment
    from pseudocount.experiments.lift_prior import LiftPrior
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.report.experiment import ExperimentReport, check_table

    source = source_of(frame, options)
    if not by:
        source, given = typed_arms(source, given), given | COUNTS | {"by": "arm"}
    study = study_of(source, given)
    design = study.design
    check_table(table, design)
    shrinking = None if lift_prior is None else LiftPrior.of(lift_prior)
    request = Request(Coverage(mass, hdi), control, split, prior, shrinking, independent)
    report = ExperimentReport(run_experiment(study, request), table)
    labels = {**design.keys, "category": design.metrics[0].columns.get("category")}
    if report.experiment.accounts:  # the looks are calendar days, and no column's labels
        labels.pop("period", None)
    return pc.CompareAnswer(report, source.template, labels)
