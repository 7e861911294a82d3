"""Dispersed rows, skewed values and noisy groups, against SciPy and known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pseudocount as pc

COUNTS = {"by": "g", "successes": "k", "trials": "n", "sort": "input", "details": True}
VALUES = {"by": "g", "value": "v", "sort": "input", "details": True}


def days(spread, groups=20, rows=30, trials=400, seed=0):
    """Equal groups at 10%, whose days stray by a relative `spread`."""
    rng, group = np.random.default_rng(seed), np.arange(groups).repeat(rows)
    size = np.broadcast_to(trials, groups)[group]
    rate = 0.1 * rng.gamma(spread**-2, spread**2, len(group)) if spread else 0.1
    return pd.DataFrame({"g": group, "k": rng.binomial(size, rate), "n": size})


def values(noise, groups=150, seed=0):
    rng = np.random.default_rng(seed)
    truth, group = (
        rng.lognormal(3, 0.5, groups),
        np.arange(groups).repeat(rng.integers(3, 60, groups)),
    )
    return pd.DataFrame({"g": group, "v": noise(rng, truth[group])}), truth


def widths(answer):
    return (answer.table.upper - answer.table.lower).to_numpy()


def test_one_groups_dispersed_rows_give_students_interval():
    rows = days(0.3, groups=1, trials=100_000)
    lower, upper = stats.ttest_1samp(rows.k / rows.n, 0).confidence_interval()
    assert widths(pc.rates(rows, **COUNTS))[0] == pytest.approx(upper - lower, rel=0.03)


def test_equal_groups_whose_days_vary_are_not_told_apart_unless_asked():
    rows = days(0.5)
    found, naive = pc.rates(rows, **COUNTS), pc.rates(rows, independent=True, **COUNTS)
    assert found.dispersion == pytest.approx(1 + 400 * 0.1 * 0.25 / 0.9, rel=0.15)
    assert found.table.lower.max() < found.table.upper.min()
    assert naive.dispersion == 1
    assert naive.table.lower.max() > naive.table.upper.min()


def test_binomial_rows_give_nearly_what_their_totals_do():
    rows, options = days(0), COUNTS | {"prior": "uniform"}
    totals = rows.groupby("g", as_index=False).sum()
    assert widths(pc.rates(rows, **options)) == pytest.approx(
        widths(pc.rates(totals, **options)), rel=0.04
    )


def test_rows_of_one_trial_give_exactly_what_their_totals_do():
    rows = days(0, rows=200, trials=1)
    totals = rows.groupby("g", as_index=False).sum()
    pd.testing.assert_frame_equal(pc.rates(rows, **COUNTS).table, pc.rates(totals, **COUNTS).table)


@pytest.mark.slow
def test_a_rate_that_varies_by_day_costs_large_groups_more_than_small_ones():
    """With two days each, only the law that they share can tell."""
    rows = days(0.3, groups=200, rows=2, trials=np.tile([20, 20_000], 100))
    options = COUNTS | {"prior": "uniform"}
    widening = widths(pc.rates(rows, **options)) / widths(
        pc.rates(rows, independent=True, **options)
    )
    assert np.median(widening[::2]) < 1.2
    assert np.median(widening[1::2]) == pytest.approx(np.sqrt(1 + 20_000 * 0.01), rel=0.25)


def test_one_wild_group_leaves_the_others_counts_alone():
    rows = pd.concat([days(0, rows=5), days(0.8, groups=1, rows=5, trials=9000).assign(g=99)])
    options = COUNTS | {"prior": "uniform"}
    widening = widths(pc.rates(rows, **options)) / widths(
        pc.rates(rows, independent=True, **options)
    )
    alone = widths(pc.rates(rows.query("g < 99"), **options))
    assert widths(pc.rates(rows, **options))[:-1] == pytest.approx(alone, rel=0.02)
    assert widening[-1] > 10


@pytest.mark.slow
def test_a_state_file_carries_the_dispersion(tmp_path):
    rows, state = days(0.5), tmp_path / "counts.state"
    for _, part in rows.groupby(np.arange(len(rows)) % 3):
        found = pc.rates(part, state=state, **COUNTS)
    pd.testing.assert_frame_equal(found.table, pc.rates(rows, **COUNTS).table, rtol=1e-6)


NOISES = {
    "lognormal": (lambda rng, mean: mean * rng.lognormal(-0.72, 1.2, len(mean)), "gamma"),
    "mostly zero": (
        lambda rng, mean: rng.exponential(5 * mean) * (rng.random(len(mean)) < 0.2),
        "gamma",
    ),
    "counts": (lambda rng, mean: rng.poisson(mean / 10) * 10.0, "quasi-poisson"),
    "normal": (lambda rng, mean: rng.normal(mean + 0, 2), "normal"),
    "of either sign": (lambda rng, mean: rng.normal(mean, mean), "normal"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", NOISES)
def test_values_get_the_likelihood_that_fits_them(kind):
    noise, likelihood = NOISES[kind]
    rows, truth = values(noise)
    found = pc.rates(rows, **VALUES)
    assert found.likelihood == likelihood
    assert np.mean((found.table.lower < truth) & (truth < found.table.upper)) > 0.87
    assert {"mean", "sd", "noise_sd"} <= found.prior.keys()


@pytest.mark.slow
def test_the_best_of_skewed_groups_are_not_shrunk_away():
    rows, truth = values(NOISES["lognormal"][0])
    best = np.argsort(truth)[-30:]
    found, normal = (pc.rates(rows, independent=each, **VALUES) for each in (False, True))
    assert normal.likelihood == "normal"
    assert np.mean(truth[best] > normal.table.upper[best]) > 0.5
    assert np.mean(truth[best] > found.table.upper[best]) < 0.25


def test_a_few_groups_that_vary_too_much_to_be_normal_are_called_skewed():
    rng = np.random.default_rng(0)
    rows = {"g": np.arange(3).repeat(200), "v": rng.lognormal(3, 1.2, 600)}
    assert pc.rates(rows, **VALUES).likelihood != "normal"


def test_a_large_group_of_gamma_values_has_the_textbook_posterior():
    rng = np.random.default_rng(1)
    group = np.arange(30).repeat(2000)
    rows = pd.DataFrame({"g": group, "v": rng.gamma(2, 2.0 ** (group / 5))})
    found, totals = pc.rates(rows, above=2, **VALUES).table, rows.groupby("g").v.sum()
    exact = stats.invgamma(2 * 2000, scale=2 * totals)
    assert found.upper.tolist() == pytest.approx(exact.ppf(0.975), rel=0.004)
    assert found.prob_above[0] == pytest.approx(exact.sf(2)[0], abs=0.05)


def test_the_shortest_interval_of_skewed_values_is_shorter_and_lower():
    rows, _ = values(NOISES["lognormal"][0], groups=20)
    usual, shortest = pc.rates(rows, **VALUES), pc.rates(rows, hdi=True, **VALUES)
    assert np.all(widths(shortest) < widths(usual))
    assert np.all(shortest.table.upper <= usual.table.upper)


def test_one_noisy_group_leaves_the_others_intervals_alone():
    rng, group = np.random.default_rng(0), np.arange(8).repeat(12)
    rows = pd.DataFrame({"g": group, "v": rng.normal(group / 4, np.where(group == 7, 8, 0.2))})
    found, without = pc.rates(rows, **VALUES), pc.rates(rows[group < 7], **VALUES)
    assert widths(found)[:7] == pytest.approx(widths(without), rel=0.01)
    assert widths(found)[7] > 10 * widths(found)[0]


def test_a_clipped_interval_and_the_chance_beyond_it_agree():
    stars = {
        "g": list("aaaaaaaabbbbbbbbcccccccc"),
        "v": [5] * 8 + [1, 2, 3, 1] * 2 + [3, 4, 5, 2] * 2,
    }
    found = pc.rates(stars, above=5, **VALUES).table
    assert (found["upper"][0], found["prob_above"][0]) == (5, 0)


def test_a_large_group_of_zeros_is_put_near_zero():
    rows, truth = values(NOISES["lognormal"][0], groups=30)
    dead = pd.DataFrame({"g": 99, "v": np.zeros(300)})
    found = pc.rates(pd.concat([rows] * 5 + [dead]), **VALUES)
    assert found.likelihood == "gamma"
    assert found.table.upper.iloc[-1] < truth.mean() / 50


def test_tiny_groups_of_skewed_values_do_not_understate_their_dispersion():
    rng, group = np.random.default_rng(0), np.arange(3000).repeat(3)
    rows = {"g": group, "v": rng.gamma(0.5, rng.lognormal(0, 0.3, 3000)[group])}
    assert pc.rates(rows, **VALUES).dispersion == pytest.approx(2, rel=0.15)


def test_the_group_with_the_largest_values_does_not_set_the_dispersion_alone():
    rng, group = np.random.default_rng(0), np.arange(40).repeat(30)
    noise = np.where(group == 0, rng.gamma(4, 0.25, 1200), rng.exponential(1, 1200))
    rows = {"g": group, "v": noise * np.where(group == 0, 1000, rng.lognormal(0, 1, 40)[group])}
    found = pc.rates(rows, **VALUES)
    assert (found.likelihood, found.dispersion) == ("gamma", pytest.approx(1, rel=0.25))


def test_values_that_all_three_likelihoods_fit_are_called_normal():
    for seed in range(6):
        rng, group = np.random.default_rng(seed), np.arange(10).repeat(8)
        rows = {"g": group, "v": rng.normal(rng.normal(100, 3, 10)[group], 5)}
        assert pc.rates(rows, **VALUES).likelihood == "normal"


def test_a_group_that_is_low_by_chance_is_not_taken_to_be_steady():
    rng, group = np.random.default_rng(0), np.arange(200).repeat(20)
    events = rng.poisson(rng.lognormal(2, 0.8, 200)[group] * rng.exponential(1, 4000))
    rows = {"g": [*group, 999, 999], "k": [*events, 0, 1]}
    found = pc.rates(rows, by="g", events="k", prior="jeffreys", sort="input")
    # Of two exponential rates, a total of 1 is a fair draw at a mean of 4.
    assert found["upper"][-1] > 4
