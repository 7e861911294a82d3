import numpy as np
import pandas as pd
import pytest
from oracles import assert_close

import pseudocount as pc

RNG = np.random.default_rng(0)
KEYS, SIZES = np.arange(200), RNG.integers(1, 60, 200)
MODELS = [
    pc.BinomialModel(pc.Beta(1, 1)).update(
        successes=RNG.binomial(SIZES, RNG.beta(3, 9, 200)), trials=SIZES, by=KEYS
    ),
    pc.PoissonModel(pc.Gamma(1, 1)).update(
        events=RNG.poisson(SIZES * RNG.gamma(0.4, 0.2, 200)), exposure=SIZES, by=KEYS
    ),
    pc.MultinomialModel(pc.Dirichlet(1)).update(
        counts=RNG.multinomial(SIZES, RNG.dirichlet([0.3, 2, 5, 1], 200)), by=KEYS
    ),
]


def coins(successes, trials):
    by = np.arange(len(successes))
    return pc.BinomialModel(pc.Beta(1, 1)).update(successes=successes, trials=trials, by=by)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_no_nearby_prior_has_more_evidence(model):
    learned, rng = model.learn_prior(), np.random.default_rng(1)
    assert learned.stats == model.stats
    for _ in range(20):
        nudged = [v * rng.lognormal(0, 1e-5, v.shape) for v in learned.prior.parameters.values()]
        other = model.with_prior(type(model.prior)(*nudged))
        assert other.log_evidence().sum() < learned.log_evidence().sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "columns", "prior"),
    [
        ("lahman-career-batting", ["H", "AB"], (73.1223, 219.8986)),
        ("rat-tumours", ["tumours", "rats"], (2.34161, 14.11481)),
    ],
)
def test_known_priors(data, name, columns, prior):
    learned = coins(*pd.read_csv(data / "rates" / f"{name}.csv")[columns].T.values).learn_prior()
    assert_close([learned.prior.a, learned.prior.b], prior, 3e-6)


@pytest.mark.parametrize(
    "model",
    [
        coins([5] * 4, 10),
        coins([0] * 4, 10),
        coins([0, 10, 10, 0], 10),
        coins([0, 1, 1, 0], 1),
        pc.PoissonModel(pc.Gamma(1, 1)).update(events=[4, 4, 4], by=[1, 2, 3]),
        pc.PoissonModel(pc.Gamma(1, 1)).update(events=[0, 0, 0], by=[1, 2, 3]),
    ],
)
def test_without_a_peak_intervals_keep_an_honest_width(model):
    with pytest.warns(pc.PseudocountWarning, match="no peak"):
        lower, upper = model.learn_prior().posterior.interval()
    assert np.all(upper - lower > 0.02)


def test_a_category_never_seen_keeps_a_small_pseudocount():
    counts = np.pad(MODELS[2].stats.dense(), ((0, 0), (0, 1)))
    alpha = (
        pc.MultinomialModel(pc.Dirichlet(1))
        .update(counts=counts, by=KEYS)
        .learn_prior()
        .prior.alpha
    )
    assert_close(alpha[:-1], MODELS[2].learn_prior().prior.alpha, 0.01)
    assert 0 < alpha[-1] < 0.01


def test_one_group_cannot_teach_a_prior():
    with pytest.raises(pc.InputError, match="two groups"):
        coins([3], 10).learn_prior()
