"""Small versions of the calibration benchmark."""

import functools

import numpy as np
import pytest
from scipy import stats

import pseudocount as pc
from benchmarks import calibration, simulations


@pytest.mark.parametrize("simulate", simulations.ROUGH.values(), ids=simulations.ROUGH)
def test_intervals_miss_as_often_as_they_say(simulate):
    # At a mass of 0.8, a few tests can tell too wide from too narrow.
    def at_80(rng, **truth):
        rows, options = simulate(rng, **truth)
        return rows, options | {"mass": 0.8}

    for share in calibration.misses(at_80, 150):
        assert 0.03 < share < 0.18


def test_taking_rough_rows_as_independent_would_fail_that():
    def naive(rng, **truth):
        rows, options = simulations.clicks_in_views(rng, **truth)
        return rows, options | {"independent": True}

    assert sum(calibration.misses(naive, 60)) > 0.2


def test_daily_looks_seldom_decide_nothing_and_mostly_decide_a_lift():
    decided = functools.partial(calibration.ever_decided, simulations.daily_conversions)
    assert decided(100) <= 0.05
    assert decided(40, lift=0.1) >= 0.9


def test_a_plan_has_its_power():
    users, power = calibration.planned_power(150)
    assert users == pytest.approx(122_000, abs=300)
    assert power == pytest.approx(0.8, abs=0.09)
    assert calibration.planned_power(100, monitored=True)[1] == pytest.approx(0.8, abs=0.11)


def test_a_plan_for_means_has_the_power_of_the_t_test():
    n = pc.plan(baseline=40, sd=10, lift="10%", power=0.9).users_per_arm

    def power(n):
        return stats.nct.sf(stats.t.isf(0.025, 2 * n - 2), 2 * n - 2, 0.4 * np.sqrt(n / 2))

    assert power(n) >= 0.9 > power(n - 2)


def test_segments_are_shrunk_toward_the_truth_and_cover_it():
    rng = np.random.default_rng(0)
    truth = 0.1 + 0.05 * rng.standard_t(4, 400)
    rate = (rng.uniform(0.02, 0.1, 400) * np.exp([0 * truth, truth])).T.ravel()
    n = rng.integers(300, 30_000, 400).repeat(2)
    rows = {"arm": ["a", "b"] * 400, "s": np.arange(800) // 2, "k": rng.binomial(n, rate), "n": n}
    found = pc.compare(rows, by="arm", successes="k", trials="n", within="s", details=True)
    raw, shrunk, lower, upper = (
        np.log1p(found.segments[name])
        for name in ("raw_lift", "relative_lift", "relative_lift_lower", "relative_lift_upper")
    )
    assert np.std(shrunk - truth) < 0.65 * np.std(raw - truth)
    assert 0.92 < np.mean((lower < truth) & (truth < upper)) < 0.98
    assert found.lift_prior == pytest.approx({"mean": 0.1, "sd": truth.std()}, abs=0.015)


def test_upworthy_winners_keep_their_shrunk_lift(data):
    _, claimed, shrunk, later = calibration.winners(data)
    assert claimed > later + 0.3
    assert shrunk == pytest.approx(later, abs=0.05)
