import numpy as np
import pytest
from oracles import assert_close
from scipy import stats

import pseudocount as pc

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(15, 3)), RNG.normal(size=15)


@pytest.mark.parametrize(("name", "degree"), [("Filip", 10), ("Pontius", 2), ("Wampler1", 5)])
def test_nist_certified_coefficients(data, name, degree):
    path = data / "tables" / f"{name}.dat"
    y, x = np.loadtxt(path, skiprows=60).T
    certified, errors = np.loadtxt(path, skiprows=30, max_rows=degree + 1, usecols=(1, 2)).T
    model = pc.LinearModel().update(features=x[:, None] ** np.arange(degree + 1), values=y)
    assert_close(model.posterior.mean(), certified, 1e-7)
    assert_close(model.posterior.marginals().scale, errors, 1e-6, 1e-8)


def test_unknown_noise_gives_a_multivariate_t():
    mean, strength = np.array([1, 0, -1]), np.array([0.5, 2, 1])
    blank = pc.LinearModel(pc.NormalInverseGamma(mean, strength, shape=2, scale=3))
    joint = stats.multivariate_t(X @ mean, (np.eye(15) + X / strength @ X.T) * 3 / 2, df=4)
    assert_close(blank.update(features=X, values=Y).log_evidence(), joint.logpdf(Y))
    before = blank.update(features=X[1:], values=Y[1:])
    assert_close(before.log_evidence() + before.predictive(X[0]).logpdf(Y[0]), joint.logpdf(Y))


def test_predicting_before_any_data():
    assert_close(pc.LinearModel(pc.Normal(1, 2), noise_sd=4).predictive([1, 2]).std(), 6)


def test_groups_predict_at_every_row():
    blank = pc.LinearModel(pc.NormalInverseGamma(0, 1, 2, 3))
    grouped = blank.update(features=X, values=Y, by=[0] * 9 + [1] * 6).predictive(X[:4])
    alone = blank.update(features=X[9:], values=Y[9:]).predictive(X[:4])
    assert_close(grouped[1].interval(), alone.interval())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pc.LinearModel().update(features=X, values=Y).log_evidence(), "improper"),
        (lambda: pc.LinearModel().update(features=X[:, [0, 0]], values=Y).mle(), "not determined"),
        (lambda: pc.LinearModel().update(features=X[:3], values=Y[:3]).posterior, "more rows"),
        (lambda: pc.LinearModel().update(features=X, values=Y[1:]), "14 values"),
        (lambda: pc.LinearModel(pc.Normal(0, 1)), "noise_sd"),
        (
            lambda: pc.LinearModel(pc.Normal([0, 0], 1), 1).update(features=X, values=Y),
            "3 features",
        ),
        (
            lambda: pc.LinearModel().update(features=X, values=Y).update(features=[1], values=1),
            "columns",
        ),
        (
            lambda: pc.LinearModel().update(features=X, values=Y).forget(features=X[0], values=99),
            "never seen",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()
