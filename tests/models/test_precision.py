import numpy as np
import pytest
from commanding import warns

import pseudocount as pc

MODELS = {
    "normal": (pc.NormalModel(pc.NormalInverseGamma(0, 1, 1, 1)), lambda v: {"values": v}),
    "mean": (pc.NormalMeanModel(pc.Normal(0, 1), 1), lambda v: {"values": v}),
    "poisson": (pc.PoissonModel(pc.Gamma(1, 1)), lambda v: {"events": 0, "exposure": v**1.25}),
    "linear": (pc.LinearModel(), lambda v: {"features": np.ones((len(v), 1)), "values": v}),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", MODELS)
def test_forgetting_a_huge_value_says_that_precision_is_lost(name):
    model, columns = MODELS[name]
    values = np.array([1.1, 2.2, 3.3, 999_999_999])
    model.update(**columns(values[:3])).forget(**columns(values[2:3]))
    for by in None, np.array(list("abbb")):
        learned = model.update(**columns(values), by=by)
        with warns("precision is lost"):
            learned.forget(**columns(values[3:]), by=None if by is None else by[3:])
