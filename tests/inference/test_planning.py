import numpy as np
import pytest
from oracles import assert_close

import pseudocount as pc

DRAWS, TRIALS = 20_000, 4
BY = np.repeat(np.arange(DRAWS), TRIALS)
FUTURES = [
    (pc.BinomialModel(pc.Beta(2, 5)), lambda rng, p: {"successes": rng.binomial(1, p)}),
    (
        pc.MultinomialModel(pc.Dirichlet([1, 2, 3])),
        lambda rng, p: {"counts": rng.multinomial(1, p)},
    ),
    (pc.PoissonModel(pc.Gamma(3, 2)), lambda rng, rate: {"events": rng.poisson(rate)}),
    (pc.ExponentialModel(pc.Gamma(3, 2)), lambda rng, rate: {"values": rng.exponential(1 / rate)}),
    (pc.NormalMeanModel(pc.Normal(1, 2), 3), lambda rng, mean: {"values": rng.normal(mean, 3)}),
    (
        pc.NormalModel(pc.NormalInverseGamma(1, 2, 6, 3)),
        lambda rng, pair: {"values": rng.normal(pair[:, 0], pair[:, 1] ** 0.5)},
    ),
]


@pytest.mark.parametrize(("model", "observe"), FUTURES)
def test_forecasts_match_simulated_futures(model, observe):
    rng = np.random.default_rng(0)
    after = model.update(**observe(rng, model.prior.sample(DRAWS, rng)[BY]), by=BY).posterior
    after = after.marginal_mean() if isinstance(model, pc.NormalModel) else after
    simulated = after.var().mean(axis=0), after.mean().var(axis=0)
    assert_close(pc.forecast(model, TRIALS), simulated, 0.04)


def test_the_trials_needed_are_the_fewest_that_do():
    model = pc.BinomialModel(pc.Beta(2, 5)).update(successes=3, trials=10)
    needed = pc.trials_needed(model, sd=0.013)
    before, after = pc.forecast(model, [needed - 1, needed]).expected_variance
    assert before > 0.013**2 >= after
    assert pc.trials_needed(model, sd=0.5) == 0


def test_variance_falls_only_on_average():
    model = pc.BinomialModel(pc.Beta(1, 20))
    surprised = model.update(successes=1).posterior.var()
    assert pc.forecast(model, 1).expected_variance < model.prior.var() < surprised
