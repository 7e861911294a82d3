"""What a model shows of its posterior."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracles import assert_close
from scipy import stats

import pseudocount as pc

FLAT = pc.BinomialModel(pc.Beta(1, 1))
COINS = FLAT.update(successes=[1, 71], trials=[3, 412], by=["toaster", "blender"])
EITHER = pc.MixtureModel(pc.BinomialModel, {"fair": 0.5, "biased": pc.Beta(1, 1)})


def test_a_model_prints_its_posterior():
    assert repr(COINS).splitlines() == [
        "BinomialModel(prior=Beta(a=1, b=1), groups=2, seen=415)",
        "group    seen   mean     sd  lower  upper  posterior",
        "toaster     3  0.400  0.200  0.068  0.806  Beta(a=2, b=3)",
        "blender   412  0.174  0.019  0.139  0.212  Beta(a=72, b=342)",
        "Intervals are 95%.",
    ]
    for shown in repr(COINS["toaster"]), COINS["toaster"]._repr_html_():
        assert "posterior: Beta(a=2, b=3)" in shown


def test_a_mixture_shows_its_weights_and_its_point_mass():
    model = EITHER.update(successes=27, trials=50)
    for shown in repr(model), model._repr_html_():
        assert "Mixture(0.83 × PointMass(0.5), 0.17 × Beta(a=28, b=24))" in shown
        assert "P(fair)" in shown
    grouped = EITHER.update(successes=[27, 4], trials=[50, 5], by=["a", "b"])
    assert_close(grouped.summary()["P(biased)"], [model.weights[1], 32 / 62])
    assert repr(grouped["a"]) == repr(model)
    assert repr(grouped.posterior["a"]) == repr(model.posterior)


def test_the_summary_converts_to_any_frame():
    table = COINS.summary(0.8)
    assert_close(
        table.to_pandas().loc["toaster", ["lower", "upper"]], stats.beta(2, 3).interval(0.8)
    )
    for convert in pd.DataFrame, pl.DataFrame, pa.table:
        assert np.asarray(convert(table)["group"]).tolist() == ["toaster", "blender"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_draws_go_into_arviz():
    import arviz

    table = arviz.summary(COINS.draws(rng=0)).astype(float)
    assert table["mean"].to_dict() == pytest.approx({"toaster": 2 / 5, "blender": 72 / 414}, 0.03)
    assert table["r_hat"].max() < 1.01


def test_the_summary_of_a_variance():
    joint = pc.NormalInverseGamma(0, 1, 3, 5).summary().to_pandas().loc["variance"]
    wanted = stats.invgamma(3, scale=5)
    assert_close(joint, [wanted.mean(), wanted.std(), *wanted.interval(0.95)])


def test_a_display_is_cut_before_a_dense_posterior_is_made():
    keys = np.arange(50_000)
    model = pc.MultinomialModel(pc.Dirichlet(1)).update(categories=keys.astype(str), by=keys)
    assert "The first 12 of 2,500,000,000 rows." in repr(model)
    assert len(FLAT.update(successes=1, by="long " * 999)._repr_html_()) < 1000


@pytest.mark.parametrize(
    "model",
    [
        pc.LinearModel(),
        pc.MultinomialModel(pc.Dirichlet(1)),
        pc.NormalModel(pc.NormalInverseGamma(0, 1, 0.1, 1)),
        FLAT.update(successes=[], by=[]),
        pc.BinomialModel(pc.Beta([1, 2], 1)),
        pc.MixtureModel(pc.NormalModel, [(0, 1), pc.NormalInverseGamma(0, 1, 0.1, 1)]),
    ],
)
def test_a_model_that_knows_little_still_prints(model):
    assert repr(model).startswith(type(model).__name__)
    assert type(model).__name__ in model._repr_html_()
