"""The average over the prior, against brute force and against simulation."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import pseudocount as pc
from pseudocount.metrics.conversions import Successes
from pseudocount.metrics.events import Events
from pseudocount.ranking.hierarchy import Hierarchy
from pseudocount.ranking.mixture import averaged
from pseudocount.ranking.pools import BetaPool, GammaPool

HITS, SIZE = np.array([0, 2, 5, 9, 14, 3]), np.array([12, 20, 31, 30, 80, 9])


def estimates(hits, size, *, events=False, **options):
    frame = {"g": np.arange(len(hits)), "k": hits, "n": size}
    names = {"events": "k", "exposure": "n"} if events else {"successes": "k", "trials": "n"}
    found = pc.rates(frame, by="g", sort="input", **names, **options)
    return {name: np.array(values) for name, values in found.items()}


def brute_force(hits, size, events=False, prior="auto"):
    """Weights and posteriors on a plain, dense grid of linked means and log strengths."""
    u, v = (g.reshape(-1, 1) for g in np.meshgrid(np.arange(-12, 5, 0.05), np.arange(-6, 22, 0.2)))
    if events:
        mean, rate = np.exp(u), np.exp(v)
        ceiling = 5 * max(np.mean(hits / size), (hits.sum() + 0.5) / size.sum())
        fit = stats.nbinom.logpmf(hits, mean * rate, rate / (rate + size))
        log_prior = u - mean / ceiling - v / 2
        if prior == "auto":
            tau = (mean * rate) ** -0.5
            log_prior = u / 2 - mean / ceiling + np.log(tau) - tau**2 / 2
        first, second = mean * rate + hits, rate + size
    else:
        a, b = np.exp(v) * special.expit(u), np.exp(v) * special.expit(-u)
        fit = special.betaln(a + hits, b + size - hits) - special.betaln(a, b)
        log_prior = np.log(a * b) - 2.5 * v
        if prior == "auto":
            tau = np.sqrt((a + b) / (a * b))
            log_prior = np.log(a * b) / 2 - v + np.log(tau) - tau**2 / 2
        first, second = a + hits, b + size - hits
    weights = special.softmax(fit.sum(axis=1) + log_prior[:, 0])
    keep = weights > 1e-11
    first, second = first[keep], second[keep]
    return weights[keep], stats.gamma(first, 0, 1 / second) if events else stats.beta(first, second)


@pytest.mark.slow
@pytest.mark.parametrize("events", [False, True])
@pytest.mark.parametrize("prior", ["auto", "bda"])
def test_few_groups_match_a_dense_grid(events, prior):
    found = estimates(HITS, SIZE, events=events, above=0.2, prior=prior)
    weights, posteriors = brute_force(HITS, SIZE, events, prior)
    assert found["mean"] == pytest.approx(weights @ posteriors.mean(), abs=2e-5)
    assert weights @ posteriors.cdf(found["lower"]) == pytest.approx(0.025, abs=2e-4)
    assert weights @ posteriors.sf(found["upper"]) == pytest.approx(0.025, abs=2e-4)
    assert found["prob_above"] == pytest.approx(weights @ posteriors.sf(0.2), abs=2e-3)


@pytest.mark.slow
def test_shortest_intervals_hold_their_mass_and_are_shortest():
    found = estimates(HITS, SIZE, hdi=True, mass=0.9, prior="bda")
    weights, posteriors = brute_force(HITS, SIZE, prior="bda")
    inside = weights @ (posteriors.cdf(found["upper"]) - posteriors.cdf(found["lower"]))
    assert inside == pytest.approx(0.9, abs=5e-4)
    assert found["lower"][0] == 0
    for shift in -0.005, 0.005:
        lower, upper = (posteriors.cdf(found[end] + shift) for end in ("lower", "upper"))
        assert np.all(weights @ (upper - lower) < inside)


def covered(counts, truth):
    above = averaged(counts, Hierarchy(counts).slices()).posterior.sf(truth)
    return (above > 0.025) & (above < 0.975)


@pytest.mark.parametrize("family", [Successes, Events])
@pytest.mark.parametrize(("groups", "runs"), [(10, 80), (1000, 3)])
@pytest.mark.long
def test_intervals_cover_the_true_rates(family, groups, runs):
    rng, hits = np.random.default_rng(groups), []
    for _ in range(runs):
        mean, strength = rng.uniform(0.1, 0.5), np.exp(rng.uniform(np.log(5), np.log(200)))
        size = rng.integers(5, 200, groups)
        if family is Events:
            truth = rng.gamma(mean * strength, 1 / strength, groups)
            seen = rng.poisson(truth * size)
        else:
            truth = rng.beta(mean * strength, (1 - mean) * strength, groups)
            seen = rng.binomial(size, truth)
        pool = GammaPool if family is Events else BetaPool
        hits.append(covered(pool(seen * 1.0, size * 1.0, np.ones(groups)), truth))
    assert 0.93 < np.mean(hits) < 0.97


@pytest.mark.slow
@pytest.mark.parametrize("events", [False, True])
@pytest.mark.parametrize("hits", [[5, 5, 5, 5], [0, 0, 0, 0], [10, 0, 10, 0], [10, 10, 10, 10]])
def test_groups_that_hide_their_spread_get_honest_intervals(hits, events):
    found = estimates(hits, [10] * 4, events=events)
    pooled = stats.beta(1 + sum(hits), 41 - sum(hits))
    assert np.all((found["lower"] < found["mean"]) & (found["mean"] < found["upper"]))
    assert np.all(found["upper"] - found["lower"] > 0.15 * np.ptp(pooled.interval(0.95)))
    assert np.all(found["upper"] - found["lower"] > 0.03)


@pytest.mark.slow
def test_many_groups_come_to_the_peak():
    rng = np.random.default_rng(1)
    size = rng.integers(1, 400, 20_000)
    hits = rng.binomial(size, rng.beta(6, 30, len(size)))
    auto, peak = estimates(hits, size), estimates(hits, size, prior="evidence")
    for name in "mean", "lower", "upper":
        assert auto[name] == pytest.approx(peak[name], abs=1e-4)


def test_many_groups_of_one_rate_keep_the_doubt_about_it():
    rng = np.random.default_rng(2)
    size = rng.integers(1, 400, 20_000)
    found = estimates(rng.binomial(size, 0.2), size)
    assert np.all(found["upper"] - found["lower"] > 3.9 * np.sqrt(0.16 / size.sum()))
    assert np.all((found["lower"] < 0.2) & (found["upper"] > 0.2))


def test_trillions_of_trials_speak_for_themselves():
    found = estimates([3e11, 3.1e11, 2.8e11], [1e12] * 3)
    assert found["lower"] == pytest.approx(
        stats.norm.ppf(0.025, found["raw"], np.sqrt(found["raw"] * (1 - found["raw"]) / 1e12)),
        abs=1e-9,
    )


def test_exposure_has_no_preferred_unit():
    hours, seconds = (estimates(HITS, SIZE * unit, events=True) for unit in (1, 3600))
    assert seconds["upper"] * 3600 == pytest.approx(hours["upper"], rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "transform"), [("log", np.log), ("linear", lambda x: x / 100)])
def test_the_priors_mean_follows_a_column(scale, transform):
    rng = np.random.default_rng(3)
    x, size = rng.uniform(1, 400, 1500), rng.integers(10, 200, 1500)
    mean = special.expit(-3 + 0.5 * transform(x))
    hits = rng.binomial(size, rng.beta(40 * mean, 40 * (1 - mean)))

    def cost(point):
        a, b = np.exp(point[2]) * special.expit([[1], [-1]] * (point[0] + point[1] * transform(x)))
        return -stats.betabinom.logpmf(hits, size, a, b).sum()

    best = optimize.minimize(cost, [-3, 0.5, 3.5], method="Nelder-Mead", tol=1e-7).x
    frame = {"g": np.arange(1500), "k": hits, "n": size, "x": x}
    for prior in "evidence", "auto":
        found = pc.rates(
            frame, by="g", successes="k", trials="n", prior_by="x", prior=prior, details=True
        ).prior
        assert found["by"]["scale"] == scale
        slope = found["by"]["slope"] * (1 if scale == "log" else 100)
        learned = [found["by"]["intercept"], slope, np.log(found["a"] + found["b"])]
        # The line is that of quasi-likelihood. The slope's standard error is about 2%.
        assert learned == pytest.approx(best, rel=0.02)


def test_two_categories_are_successes_and_failures():
    frame = {"g": [*range(6)] * 2, "c": ["a"] * 6 + ["b"] * 6, "n": [*HITS, *(SIZE - HITS)]}
    shares = pc.rates(frame, by="g", category="c", count="n", sort="input")
    expected = estimates(HITS, SIZE)
    assert shares["mean"][::2] == pytest.approx(expected["mean"], abs=3e-3)
    assert shares["upper"][::2] == pytest.approx(expected["upper"], abs=5e-3)


def test_shares_sum_to_one_and_recover_their_prior():
    rng = np.random.default_rng(4)
    truth = rng.dirichlet([2, 5, 13], 600)
    counts = rng.multinomial(rng.integers(5, 80, 600), truth)
    frame = {"g": np.arange(600).repeat(3), "c": list("abc") * 600, "n": counts.ravel()}
    for prior in "auto", "evidence":
        found = pc.rates(
            frame, by="g", category="c", count="n", sort="input", prior=prior, details=True
        )
        assert found.prior["alpha"] == pytest.approx([2, 5, 13], rel=0.15)
        assert np.reshape(found.table["mean"], (-1, 3)).sum(axis=1) == pytest.approx(1)
        inside = (found.table["lower"] < truth.ravel()) & (truth.ravel() < found.table["upper"])
        assert 0.93 < inside.mean() < 0.97
