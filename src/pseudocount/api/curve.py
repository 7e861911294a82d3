"""`pseudocount.curve`."""

from itertools import chain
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
    y: Column,
    max_degree: int = _MAX_DEGREE,
    weight_precision: float | None = None,
    noise_precision: float | None = None,
    mass: float = 0.95,
    categorical: Several = None,
    **options: Unpack[Pictured],
) -> "pc.CurveAnswer":
    """The log evidence and probability of each polynomial degree, as a frame like `frame`.

    With several columns in `x`, or a category, it is the probability that each belongs in a linear
    model, and its coefficient averaged over their subsets.

    >>> points = {"t": [0, 1, 2, 3, 4, 5], "height": [0.1, 1.9, 4.1, 5.9, 8.1, 9.9]}
    >>> curve(points, x="t", y="height", details=True).best["degree"]
    1

    Parameters
    ----------
    x : COL
        The numbers or categories to predict from. Repeat it to weigh up to 20 columns.
    y : COL
        The numbers to predict.
    categorical : COL
        A column of `x=` whose numbers are labels. Can be repeated.
    max_degree : N
        The highest degree, up to 30.
    weight_precision : X
        Use a normal prior on the coefficients, with this precision (1 / variance).
    noise_precision : X
        The known precision (1 / variance) of the noise. Give both precisions or neither.
    """
    from pseudocount.curves.curve import CurveModel
    from pseudocount.curves.design import is_category
    from pseudocount.curves.selection import SelectionModel
    from pseudocount.io.frames import coded_columns
    from pseudocount.metrics.coverage import Coverage
    from pseudocount.metrics.survey import Survey
    from pseudocount.report.curve import CurveReport
    from pseudocount.report.selection import SelectionReport

    source, coverage = source_of(frame, options), Coverage(mass)
    names, labelled = list(dict.fromkeys(x or [])), list(categorical or [])
    if not names:
        raise InputError("Name a column to predict from, with `x=`.")
    if strays := [name for name in labelled if name not in names]:
        raise InputError(f"`categorical=` names {strays[0]!r}, which is not in `x=`.")
    polynomial = CurveModel(names[0], str(y), max_degree, weight_precision, noise_precision)
    if len(names) > 1:
        labelled += coded_columns(source.template)
    linear = SelectionModel(names, str(y), labelled)

    batches = source.batches(linear.wanted)
    first = [batch] if (batch := next(batches, None)) is not None else []
    if len(names) == 1 and not labelled and not any(is_category(b, names[0]) for b in first):
        survey = Survey(dict.fromkeys([polynomial.x, polynomial.y], False))
        result = polynomial.fit(survey.read(polynomial.gather, chain(first, batches)), coverage)
        return pc.CurveAnswer(CurveReport(result), source.template)

    if weight_precision is not None or max_degree not in (1, _MAX_DEGREE):
        raise InputError(
            "`max_degree=` and the precisions are for one column of numbers. Several columns, or a "
            "category, enter as straight lines; add a column of squares to allow a bend."
        )
    report = SelectionReport(linear.fit(chain(first, batches), coverage))
    for caution in report.cautions():
        warn(caution)
    return pc.CurveAnswer(report, source.template)
