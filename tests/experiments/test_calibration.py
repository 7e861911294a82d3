"""Small simulations on the audit's data, with tighter bounds than its own quick part has."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import pseudocount as pc
from benchmarks.winners import winners
from calibration.commands import compare, plan
from calibration.scenarios import Scenario

ROUGH = [
    compare.dispersed_events,
    compare.clicks_in_views,
    compare.repeated_rows,
    compare.ratios,
    compare.adjusted_means,
    compare.revenue,
]


def observed(check, data, runs):
    """How often each claim's event happened."""
    scenario = Scenario("small", check, data, runs)
    rows = scenario.rows(scenario.simulate(range(runs)))
    return {row.estimate.claim: row.estimate.observed for row in rows}


def decisions(lift, runs):
    """For each test of 28 daily looks, whether any was decided."""
    rng = np.random.default_rng(0)
    traces = (compare.daily_conversions(rng, [0, lift]).compare().trace for _ in range(runs))
    return [set(trace["decision"].to_pylist()) != {"undecided"} for trace in traces]


@pytest.mark.parametrize("data", ROUGH)
@pytest.mark.long
def test_intervals_miss_as_often_as_they_say(data):
    # At a mass of 0.8, a few tests can tell too wide from too narrow.
    shares = observed(partial(compare.intervals, lift=0, mass=0.8), data, 150)
    assert 0.03 < shares[compare.LIFT_LOW] < 0.18
    assert 0.03 < shares[compare.LIFT_HIGH] < 0.18


@pytest.mark.slow
def test_taking_rough_rows_as_independent_would_fail_that():
    def naive(rng, lifts):
        test = compare.clicks_in_views(rng, lifts)
        return compare.Experiment(test.columns, test.options | {"independent": True}, test.baseline)

    shares = observed(partial(compare.intervals, lift=0), naive, 60)
    assert shares[compare.LIFT_LOW] + shares[compare.LIFT_HIGH] > 0.2


@pytest.mark.long
def test_daily_looks_seldom_decide_nothing_and_mostly_decide_a_lift():
    assert np.mean(decisions(0, 100)) <= 0.05
    assert np.mean(decisions(0.1, 40)) >= 0.9


@pytest.mark.long
def test_a_plan_has_its_power():
    given = {"baseline": 0.05, "lift": 0.05}
    assert pc.plan(**given).users_per_arm == pytest.approx(122_000, abs=300)
    once = observed(partial(plan.one_look, **given), compare.conversions, 150)
    assert once[plan.FOUND] == pytest.approx(0.8, abs=0.09)
    daily = observed(partial(plan.daily_looks, **given), compare.daily_conversions, 100)
    assert daily[plan.EVER_FOUND] == pytest.approx(0.8, abs=0.11)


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
    _, claimed, shrunk, later = winners(data)
    assert claimed > later + 0.3
    assert shrunk == pytest.approx(later, abs=0.05)
