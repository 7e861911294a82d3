"""A fit's slopes in the data's units, with their odds ratios or rate ratios."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from pseudocount.numerics.arrays import Floats
from pseudocount.regression.cases import Cases
from pseudocount.regression.glm import Laplace

_ENDS = ("mean", "lower", "upper")
_RATIOS = ("ratio", "ratio_lower", "ratio_upper")


def projected(fit: Laplace, rows: Floats, mass: float) -> dict[str, Floats]:
    """The mean and interval of each row's product with the coefficients."""
    mean, reach = rows @ fit.mode, special.ndtri((1 + mass) / 2) * np.sqrt(fit.variances(rows))
    return dict(zip(_ENDS, [mean, mean - reach, mean + reach], strict=True))


def with_ratios(estimates: dict[str, Floats]) -> dict[str, Floats]:
    with np.errstate(over="ignore"):
        ratios = [np.exp(estimates[end]) for end in _ENDS]
    return estimates | dict(zip(_RATIOS, ratios, strict=True))


def terms_of(cases: Cases, fit: Laplace, mass: float) -> pa.Table:
    """A row for each slope. A column that does not vary has one row, of zeros."""
    to_units = np.diag(np.r_[0, cases.x[1:].any(axis=1) / cases.steps])
    estimates = with_ratios(projected(fit, to_units, mass))
    rows: list[dict[str, Any]] = []
    for predictor, place in zip(cases.predictors, cases.places, strict=True):
        for term, at in zip(predictor.terms, place.tolist() or [0], strict=True):
            own = {field: float(values[at]) for field, values in estimates.items()}
            origin = {"column": predictor.name, "baseline": predictor.baseline}
            rows.append({"term": term} | own | origin)
    table = pa.Table.from_pylist(rows)
    return table.set_column(table.num_columns - 1, "baseline", table["baseline"].cast(pa.string()))
