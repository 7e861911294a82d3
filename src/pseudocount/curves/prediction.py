"""Predictions for new rows, from a curve or from several columns."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from pseudocount.curves.counts import CountFit
from pseudocount.curves.curve import Curve
from pseudocount.curves.polynomial import Band
from pseudocount.curves.selection import Selection
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics.survey import Survey
from pseudocount.regression.predictors import Predictor


def predictions(result: Curve | Selection | CountFit, source: Source) -> pa.Table:
    """A row for each of the source's, which is empty where a cell is missing."""
    predictors = [Predictor(result.model.x)] if isinstance(result, Curve) else result.predictors
    wanted = Wanted({each.name: "the new rows' columns" for each in predictors})
    numbers = [each.name for each in predictors if each.baseline is None]
    predict = partial(_predicted, result, predictors)
    return Survey(dict.fromkeys(numbers, False)).read(predict, source.batches(wanted))


def _predicted(
    result: Curve | Selection | CountFit, predictors: Sequence[Predictor], batches: Iterable[Batch]
) -> pa.Table:
    parts = [np.zeros((3, 0))]
    for batch in batches:
        rows = np.hstack([each.encode(batch) for each in predictors])
        complete = ~np.isnan(rows).any(axis=1)
        parts.append(np.full((3, len(rows)), np.nan))
        if complete.any():
            parts[-1][:, complete] = result.predict(rows[complete])
    columns = [pa.array(each, mask=np.isnan(each)) for each in np.hstack(parts)]
    return pa.table(columns, names=list(Band._fields))
