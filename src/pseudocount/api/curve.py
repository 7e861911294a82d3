"""`pseudocount.curve`."""

from typing import Unpack

import pseudocount as pc
from pseudocount.api.functions import tabled
from pseudocount.api.keywords import Column, Data, Pictured, Several
from pseudocount.api.reading import source_of
from pseudocount.errors import InputError, warn

_MAX_DEGREE = 8


@tabled
def curve(
    frame: Data,
    *,
    x: Several,
    y: Column = None,
    outcome: Column = None,
    success: object = None,
    count: Column = None,
    successes: Column = None,
    trials: Column = None,
    events: Column = None,
    exposure: Column = None,
    fill: float | str | None = None,
    max_degree: int = _MAX_DEGREE,
    weight_precision: float | None = None,
    noise_precision: float | None = None,
    mass: float = 0.95,
    categorical: Several = None,
    independent: bool = False,
    **options: Unpack[Pictured],
) -> "pc.CurveAnswer":
    """The log evidence and probability of each polynomial degree, as a frame like `frame`.

    With several columns in `x`, or a category, it is the probability that each belongs in a linear
    model, and its coefficient averaged over their subsets. Outcomes, successes or events in place
    of `y` get a logistic or Poisson regression, with odds ratios or rate ratios.

    >>> points = {"t": [0, 1, 2, 3, 4, 5], "height": [0.1, 1.9, 4.1, 5.9, 8.1, 9.9]}
    >>> curve(points, x="t", y="height", details=True).best["degree"]
    1

    Parameters
    ----------
    x : COL
        The numbers or categories to predict from. Repeat it to weigh up to 20 columns.
    y : COL
        The numbers to predict. A column of only 0 and 1 is an outcome.
    count : COL
        How many times a row's outcome was seen.
    fill : 0|skip
        What a blank outcome or count stands for: 0; or skip, to leave its row out.
    categorical : COL
        A column of `x=` whose numbers are labels. Can be repeated.
    independent
        Take the rows as independent, even if neighbours in x, or one user's rows, are alike.
    max_degree : N
        The highest degree, up to 30.
    weight_precision : X
        Use a normal prior on the coefficients, with this precision (1 / variance).
    noise_precision : X
        The known precision (1 / variance) of the noise. Give both precisions or neither.
    """
    from pseudocount.api.metric_flags import metric_for
    from pseudocount.curves.counts import CountCurve, CountModel, holds_outcomes
    from pseudocount.curves.curve import CurveModel
    from pseudocount.curves.independence import refuse_related_rows
    from pseudocount.curves.selection import SelectionModel
    from pseudocount.io.frames import coded_columns
    from pseudocount.metrics.blanks import SKIP, fill_for
    from pseudocount.metrics.conversions import Trials
    from pseudocount.metrics.counted import Rate
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.metrics.means import Means
    from pseudocount.metrics.survey import Survey
    from pseudocount.regression.predictors import find_categories
    from pseudocount.report.count_curve import CountCurveReport, CountSelectionReport
    from pseudocount.report.curve import CurveReport
    from pseudocount.report.selection import SelectionReport

    source, coverage = source_of(frame, options), Coverage(mass)
    names, labelled = list(dict.fromkeys(x or [])), list(categorical or [])
    if not names:
        raise InputError("Name a column to predict from, with `x=`.")
    if strays := [name for name in labelled if name not in names]:
        raise InputError(f"`categorical=` names {strays[0]!r}, which is not in `x=`.")
    polynomial = CurveModel(
        names[0], str(y), max_degree, weight_precision, noise_precision, independent
    )
    if len(names) > 1:
        labelled += coded_columns(source.template)
    linear = SelectionModel(names, str(y), labelled)

    flags = {"outcome": outcome, "success": success, "count": count, "successes": successes}
    flags |= {"trials": trials, "events": events, "exposure": exposure}
    named = [name for name, given in (flags | {"fill": fill}).items() if given is not None]
    if y is not None and named:
        raise InputError(f"`{named[0]}=` is for counts, which take the place of `y=`. Give one.")
    if y is None and all(each is None for each in (outcome, successes, events)):
        raise InputError(
            "Name what to predict: `y=`, `outcome=`, `successes=` with `trials=`, or `events=`."
        )

    counts = None
    if y is None:
        metric = metric_for(flags)
        assert isinstance(metric, Rate)
        if weight_precision is not None:
            raise InputError("The precisions are for `y=`, and not for counts.")
        counts = CountModel(
            metric, fill_for(metric, fill), names, labelled, max_degree, independent
        )
    wanted = (counts or linear).wanted
    if not independent:
        source = source.rereadable()
        measured = counts.metric if counts else Means(str(y))
        blanks = counts.fill if counts else SKIP
        refuse_related_rows(source, wanted, measured, blanks, names, labelled)
        if source.replay:
            source.replay.expect_one_more()
    batches = source.batches(wanted)
    if y is not None and weight_precision is None:
        is_outcome, batches = holds_outcomes(batches, str(y))
        if is_outcome:
            counts = CountModel(Trials(str(y)), SKIP, names, labelled, max_degree, independent)
    categories, batches = find_categories(batches, names, labelled)
    is_curve = len(names) == 1 and not categories
    if not is_curve and (weight_precision is not None or max_degree not in (1, _MAX_DEGREE)):
        raise InputError(
            "`max_degree=` and the precisions are for one column of numbers. Several columns, or a "
            "category, enter as straight lines; add a column of squares to allow a bend."
        )

    report: SelectionReport | CountSelectionReport
    if counts:
        found = counts.fit(batches, coverage)
        if isinstance(found, CountCurve):
            return pc.CurveAnswer(CountCurveReport(found), source.template)
        report = CountSelectionReport(found)
    elif is_curve:
        survey = Survey(dict.fromkeys([polynomial.x, polynomial.y], False))
        result = polynomial.fit(survey.read(polynomial.gather, batches), coverage)
        return pc.CurveAnswer(CurveReport(result), source.template)
    else:
        report = SelectionReport(linear.fit(batches, coverage))
    for caution in report.cautions():
        warn(caution)
    return pc.CurveAnswer(report, source.template)
