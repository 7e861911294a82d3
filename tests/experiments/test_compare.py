"""Comparisons, against simulation, quadrature and the classical formulas that they contain."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import pseudocount as pc
from pseudocount.experiments import tallies
from pseudocount.experiments.posteriors import Posteriors

DRAWS = 400_000


def measured(*arms, **options):
    frame = {
        "arm": np.concatenate([[name] * len(arm) for name, arm in zip("abcd", arms, strict=False)]),
        "unit": np.concatenate([np.arange(len(arm)) for arm in arms]),
        "y": np.concatenate(arms),
    }
    return pc.compare(frame, by="arm", value="y", details=True, **options)


def assert_matches_draws(table, draws, *, lowest=False):
    goods = -draws if lowest else draws
    wins = np.bincount(goods.argmax(axis=1), minlength=draws.shape[1]) / len(draws)
    assert table["prob_best"] == pytest.approx(wins, abs=3e-3)
    losses = (goods.max(axis=1, keepdims=True) - goods).mean(axis=0)
    assert table["expected_loss"] == pytest.approx(losses, rel=0.04, abs=1e-3 * draws.std())
    tail = 0.025 / (draws.shape[1] - 1)
    ends = np.quantile(draws - draws[:, :1], [tail, 1 - tail], axis=0)
    found = [table["difference_lower"], table["difference_upper"]]
    assert np.array(found) == pytest.approx(ends, abs=0.04 * draws.std())


@pytest.mark.slow
@pytest.mark.parametrize("lowest", [False, True])
@pytest.mark.parametrize("events", [False, True])
def test_counted_arms_match_simulation(events, lowest):
    k, n = np.array([12, 20, 9]), np.array([100, 130, 50])
    names = {"events": "k", "exposure": "n"} if events else {"successes": "k", "trials": "n"}
    frame = {"arm": list("abc"), "k": k, "n": n}
    table = pc.compare(frame, by="arm", prior=(2, 3), lower_is_better=lowest, **names)
    rng, size = np.random.default_rng(0), (DRAWS, 3)
    draws = rng.gamma(2 + k, 1 / (3 + n), size) if events else rng.beta(2 + k, 3 + n - k, size)
    assert_matches_draws(table, draws, lowest=lowest)
    upper = np.quantile(draws / draws[:, :1] - 1, 1 - 0.025 / 2, axis=0)
    assert table["lift_upper"] == pytest.approx(upper, rel=0.02)


def test_events_do_not_depend_on_the_unit_of_exposure():
    days, hours = (
        pc.compare(
            {"arm": ["a", "b"], "k": [3, 11], "t": [20 * unit, 25 * unit]},
            by="arm",
            events="k",
            exposure="t",
            details=True,
        )
        for unit in (1, 24)
    )
    assert hours.bayes_factor_same == pytest.approx(days.bayes_factor_same)
    assert hours.table["lift_lower"] == pytest.approx(days.table["lift_lower"])


def test_category_shares_have_the_dirichlet_bayes_factor():
    counts = np.array([[10, 5, 3], [4, 9, 8]])
    frame = {"arm": list("aaabbb"), "c": list("xyzxyz"), "n": counts.ravel()}
    found = pc.compare(frame, by="arm", category="c", count="n", details=True)

    def log_evidence(row):
        return special.gammaln(row + 1).sum() - special.gammaln(row.sum() + 3) + np.log(2)

    expected = log_evidence(counts.sum(axis=0)) - sum(map(log_evidence, counts))
    assert found.log_bayes_factor_same == pytest.approx(expected)
    assert found.table["prob_best"][0] == pytest.approx(
        integrate.quad(lambda x: stats.beta.pdf(x, 11, 10) * stats.beta.cdf(x, 5, 19), 0, 1)[0]
    )


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("scale", [0.3, 1.0])
def test_the_jzs_factor_averages_the_noncentral_t(paired, scale):
    rng = np.random.default_rng(1)
    a, b = rng.normal(0, 2, 12), rng.normal(1.5, 2, 12 if paired else 7)
    test = (stats.ttest_rel if paired else stats.ttest_ind)(b, a)
    size = len(a) if paired else 1 / (1 / len(a) + 1 / len(b))
    effects = np.linspace(-4, 5, 901)
    likelihood = stats.nct.pdf(test.statistic, test.df, effects * np.sqrt(size))
    apart = integrate.trapezoid(likelihood * stats.cauchy.pdf(effects, 0, scale), effects)
    found = measured(a, b, prior=scale, paired_by="unit" if paired else None)
    assert found.bayes_factor_same == pytest.approx(stats.t.pdf(test.statistic, test.df) / apart)
    if paired:
        interval = found.table["lift_lower"][1], found.table["lift_upper"][1]
        assert interval == pytest.approx(tuple(test.confidence_interval()))
        assert found.table["prob_best"][1] == pytest.approx(stats.t.cdf(test.statistic, test.df))


@pytest.mark.slow
def test_the_jzs_factor_of_three_arms_matches_the_full_covariance():
    rng = np.random.default_rng(2)
    arms = [rng.normal(shift, 1, size) for shift, size in [(0, 5), (1, 8), (0.2, 4)]]
    y, member = np.concatenate(arms), np.eye(3).repeat([5, 8, 4], axis=0)
    contrasts = np.linalg.svd(np.ones((1, 17)))[2][1:]
    z, shared = contrasts @ y, contrasts @ member @ member.T @ contrasts.T

    def ratio(g):
        covariance = np.eye(16) + g * shared
        misfit = z @ np.linalg.solve(covariance, z) / (z @ z)
        return np.linalg.det(covariance) ** -0.5 * misfit**-8 * stats.invgamma.pdf(g, 0.5, 0, 1 / 8)

    assert 1 / measured(*arms).bayes_factor_same == pytest.approx(
        integrate.quad(ratio, 0, np.inf)[0]
    )


def test_unpaired_arms_keep_their_own_spreads():
    rng = np.random.default_rng(3)
    arms = [rng.normal(0, 1, 30), rng.normal(1, 4, 8), rng.normal(0.3, 0.5, 12)]
    draws = [arm.mean() + stats.sem(arm) * rng.standard_t(len(arm) - 1, DRAWS) for arm in arms]
    assert_matches_draws(
        measured(*arms, lower_is_better=True).table, np.transpose(draws), lowest=True
    )


def test_three_paired_arms_share_their_noise():
    rng = np.random.default_rng(4)
    y = rng.normal(0, 10, 6) + rng.normal([[0], [0.5], [1]], 1, (3, 6))
    residuals = y - y.mean(axis=0) - y.mean(axis=1, keepdims=True) + y.mean()
    noise = np.sqrt(np.sum(residuals**2) / rng.chisquare(10, (DRAWS, 1)) / 6)
    draws = y.mean(axis=1) + noise * rng.normal(size=(DRAWS, 3))
    assert_matches_draws(measured(*y, paired_by="unit").table, draws)


def test_known_noise_matches_the_joint_normal():
    a, b = np.array([0.3, 1.1, -0.4]), np.array([2.0, 1.4])

    def log_evidence(y):
        return stats.multivariate_normal(0 * y, 1.5**2 * np.eye(len(y)) + 4).logpdf(y)

    expected = log_evidence(np.r_[a, b]) - log_evidence(a) - log_evidence(b)
    found = measured(a, b, noise_sd=1.5, prior=pc.Normal(0, 2))
    assert found.log_bayes_factor_same == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"paired_by": "unit"}, {"noise_sd": 2}])
def test_adding_a_constant_changes_no_comparison(options):
    a, b = np.random.default_rng(5).normal([[0], [1]], 2, (2, 15))
    near, far = (measured(a + shift, b + shift, **options) for shift in (0, 10_000))
    assert far.bayes_factor_same == pytest.approx(near.bayes_factor_same, rel=1e-9)
    for name in "prob_best", "expected_loss", "lift_lower", "lift_upper":
        assert far.table[name] == pytest.approx(near.table[name], rel=1e-8)


def test_incomplete_pairs_are_left_out_and_counted():
    a, b = [1, 2, 4, 3, 9], [2, 4, 5, 7]
    found, complete = measured(a, b, paired_by="unit"), measured(a[:4], b, paired_by="unit")
    assert (found.rows, found.rows_left_out) == (8, 1)
    assert found.table == complete.table


def test_an_arm_of_one_value_borrows_the_spread():
    table = measured([1, 2, 3, 4, 5], [7]).table
    assert table["upper"][1] == pytest.approx(7 + stats.t.ppf(0.975, 4) * np.sqrt(2.5))


@pytest.mark.parametrize("arms", [([1, 1, 1], [2, 2, 2]), ([1], [2])])
def test_noise_that_cannot_be_measured_is_asked_for(arms):
    with pytest.raises(pc.InputError, match="noise_sd="):
        measured(*arms)


def test_a_frame_that_is_summed_in_pieces_gives_the_same_answer(monkeypatch):
    rng = np.random.default_rng(0)
    rows = {name: rng.normal(5, size=1000) for name in ("before", "spend")}
    rows["spend"][rng.integers(1000, size=30)] = np.nan
    rows |= {"arm": [*rng.choice(["b", "a"], 900), *"c" * 100], "shop": rng.integers(3, size=1000)}
    metrics = {"spend": pc.Metric(value="spend", adjust="before", where={"shop": [0, 1]})}
    whole = pc.compare(rows, by="arm", metrics=metrics, split="45,45,10")
    monkeypatch.setattr(tallies, "_AT_ONCE", 77)
    pieces = pc.compare(rows, by="arm", metrics=metrics, split="45,45,10")
    assert pieces["group"] == whole["group"]
    for name in "users", "mean", "difference_lower", "prob_best":
        assert pieces[name] == pytest.approx(whole[name], rel=1e-9)


def test_posteriors_join_whether_or_not_a_small_arm_was_balanced():
    parts = [Posteriors(pc.Beta([50], [50])), Posteriors(pc.Beta([1], [90]), pc.Beta([1], [9]))]
    assert [each.b.tolist() for each in Posteriors.joined(parts).all] == [[50, 90], [50, 9]]
