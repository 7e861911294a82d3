import numpy as np
import pytest
from oracles import assert_close
from scipy import integrate, stats

import pseudocount as pc

COIN = pc.BinomialModel(pc.Beta(1, 1)).update(successes=7, trials=10)


def test_a_sum_of_gammas_is_a_gamma():
    total, wanted = pc.simulate(np.add, pc.Gamma(1, 2), pc.Gamma(2, 2)), pc.Gamma(3, 2)
    assert_close(total.standard_error(), wanted.std() / 100_000**0.5, 0.02)
    assert abs(total.mean() - 1.5) < 3 * total.standard_error()
    assert_close(total.interval(), wanted.interval(), 0.02)
    assert_close(total.hdi(), wanted.hdi(), 0, 0.04)
    assert_close(total.map(lambda x: x > 2).mean(), wanted.sf(2), 0.02)


def test_the_seed_decides_the_draws():
    first, again, other = (pc.simulate(np.log, pc.Beta(2, 2), rng=s).mean() for s in (0, 0, 1))
    assert first == again != other


def test_another_prior_matches_quadrature_within_the_stated_errors():
    prior = stats.triang(0.3)

    def moment(power):
        return integrate.quad(
            lambda p: p ** (7 + power) * (1 - p) ** 3 * prior.pdf(p), 0, 1, points=[0.3]
        )[0]

    evidence, mean = moment(0), moment(1) / moment(0)
    runs = [pc.reweight(COIN, prior.logpdf, draws=2000, rng=seed) for seed in range(100)]
    scores = [
        [
            (run.mean() - mean) / run.standard_error(),
            (run.log_evidence - np.log(evidence)) / run.log_evidence_error,
        ]
        for run in runs
    ]
    assert_close(np.mean(scores, axis=0), 0, 0, 0.3)
    assert_close(np.std(scores, axis=0), 1, 0.2)


def test_reweighting_a_mean_and_variance_recovers_a_conjugate_answer():
    broad, narrow = pc.NormalInverseGamma(0, 0.1, 1, 1), pc.NormalInverseGamma(1, 1, 3, 2)
    model = pc.NormalModel(broad).update(values=[1, 2, 0.5, 3])
    found, wanted = pc.reweight(model, lambda v: narrow.logpdf(*v.T)), model.with_prior(narrow)
    assert_close(found.log_evidence, wanted.log_evidence(), 0, 0.01)
    assert_close(found.mean(), wanted.posterior.mean(), 0.01)
    assert np.shape(found.hdi()) == (2, 2)


def test_a_small_effective_sample_is_flagged():
    with pytest.warns(pc.PseudocountWarning, match="too few"):
        pc.reweight(COIN, pc.Beta(100, 900).logpdf)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: pc.simulate(lambda p: p * np.nan, pc.Beta(1, 1)),
        lambda: pc.simulate(np.mean, pc.Beta(1, 1)),
        lambda: pc.reweight(COIN, lambda p: np.full_like(p, -np.inf)),
        lambda: pc.reweight(COIN, np.log, draws=1),
    ],
)
def test_impossible_requests_are_refused(mistake):
    with pytest.raises(pc.InputError):
        mistake()


def test_shares_of_one_whole_are_not_drawn_apart():
    polls = pc.MultinomialModel(pc.Dirichlet(1)).update(counts=[[48, 44, 8], [5, 9, 1]], by=[*"ns"])
    north, south = polls["n"], polls["s"]
    for first, second in (north[0], north[1]), list(north.posterior.marginals())[:2]:
        with pytest.raises(pc.InputError, match="not independent"):
            pc.simulate(np.greater, first, second)
    together = pc.simulate(lambda shares: shares[:, 0] > shares[:, 1], north)
    assert_close(together.mean(), pc.prob_greater(north[0], north[1]), 0.01)
    apart = pc.simulate(np.greater, north[0], south[1])
    assert_close(apart.mean(), pc.prob_greater(north[0], south[1]), 0.02)
