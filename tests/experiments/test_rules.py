"""Each rule of docs/methods.md#compare, against a calculation that does without the package."""

import numpy as np
import pytest
from scipy import integrate, stats

import pseudocount as pc
from pseudocount.metrics.variance.dispersion import Dispersion

COUNTS = {"by": "arm", "successes": "k", "trials": "n", "details": True}
pytestmark = pytest.mark.filterwarnings("ignore:A few large")


def half_width(table, at=1):
    return (table["difference_upper"][at] - table["difference_lower"][at]) / 2


def stores(*arms, trials=10_000):
    hits = np.concatenate(arms)
    arm = np.repeat(list("ab"), list(map(len, arms)))
    return {"arm": arm, "k": hits, "n": np.full(len(hits), trials)}


@pytest.mark.parametrize(("rows", "options"), [(5, {}), (3, {"unit": "store"})])
def test_a_few_units_get_students_interval_however_mild_their_dispersion(rows, options):
    a, b = np.array([[1000, 1030, 965, 1010, 970], [1020, 985, 1055, 1000, 1040]])[:, :rows]
    found = pc.compare(stores(a, b) | {"store": range(2 * rows)}, **COUNTS, **options)
    ends = stats.ttest_ind(b / 10_000, a / 10_000).confidence_interval()
    assert half_width(found.table) == pytest.approx((ends.high - ends.low) / 2, rel=0.02)


def test_a_few_rows_are_pieces_of_one_total_until_they_plainly_differ():
    whole = pc.compare(stores([2030], [2140], trials=20_000), **COUNTS)
    pieces = pc.compare(stores([1000, 1030], [1050, 1090]), **COUNTS)
    assert half_width(pieces.table) == pytest.approx(half_width(whole.table), rel=0.1)
    assert pc.compare(stores([800, 1230], [1050, 1090]), **COUNTS).dispersion > 25


def test_a_few_rows_that_agree_are_no_surer_than_independent_trials():
    found = pc.compare(stores([1000, 1001] * 3, [1020, 1019] * 3), **COUNTS)
    assert found.dispersion == pytest.approx(1, abs=0.02)
    assert half_width(found.table) == pytest.approx(1.96 * np.sqrt(0.1 * 0.9 / 30_000), rel=0.01)


def test_many_rows_can_show_a_dispersion_below_one():
    events = np.random.default_rng(0).binomial(2, 0.7, 2000)
    found = pc.compare({"arm": ["a", "b"] * 1000, "e": events}, by="arm", events="e", details=True)
    assert found.dispersion == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(("value", "df"), [(1.2, 1), (1.5, 2), (9, 1), (6, 4), (40, 90)])
def test_a_dispersion_that_may_be_one_matches_quadrature(value, df):
    def likelihood(precision):
        return precision * stats.chi2.pdf(df * value * precision, df)

    rough = (df / 2) ** 6 * integrate.quad(likelihood, 0, 1, points=[1 / value])[0]
    found = Dispersion(np.array([value]), np.array([df])).against_independence(None)
    assert found.value == pytest.approx(value ** (rough / (rough + likelihood(1))), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("swing", "least", "most"), [(0, 1, 1.5), (0.15, 10, 40)])
def test_a_lift_that_swings_from_day_to_day_is_less_sure(swing, least, most):
    rng, (day, arm) = np.random.default_rng(0), np.divmod(np.arange(56), 2)
    hits = rng.binomial(10_000, 0.05 * np.exp(swing * rng.normal(size=56)))
    rows = {"arm": arm, "day": day, "k": hits, "n": np.full(56, 10_000)}
    found = pc.compare(rows, over="day", **COUNTS)
    plain = pc.compare(rows, over="day", independent=True, **COUNTS)
    assert least <= (half_width(found.table) / half_width(plain.table)) ** 2 < most


def test_an_arm_that_plainly_varies_more_keeps_its_own_dispersion():
    rng = np.random.default_rng(0)
    a, b = rng.poisson(200, 5000), rng.poisson(rng.gamma(25, 8, 150))
    found = pc.compare({"arm": [0] * 5000 + [1] * 150, "e": [*a, *b]}, by="arm", events="e")
    assert half_width(found) == pytest.approx(1.97 * np.hypot(stats.sem(a), stats.sem(b)), rel=0.03)


def test_a_small_arm_that_happens_to_be_quiet_borrows_the_dispersion():
    rng = np.random.default_rng(0)
    a, b = rng.poisson(rng.gamma(25, 8, 5000)), 200 + np.resize([-30, 30], 12)
    found = pc.compare({"arm": [0] * 5000 + [1] * 12, "e": [*a, *b]}, by="arm", events="e")
    assert half_width(found) == pytest.approx(1.96 * a.std() / np.sqrt(12), rel=0.05)


def test_adjusting_few_rows_pays_for_its_slopes_as_least_squares_does():
    rng, ratios, arm = np.random.default_rng(0), [], np.arange(24) % 2
    for _ in range(12):
        before, y = rng.normal(size=(24, 5)), rng.normal(size=24)
        design = np.c_[arm, np.ones(24), before]
        variance = np.linalg.lstsq(design, y)[1][0] / 17 * np.linalg.inv(design.T @ design)[0, 0]
        rows = {"arm": arm, "y": y, **dict(zip("pqrst", before.T, strict=True))}
        found = pc.compare(rows, by="arm", value="y", adjust=list("pqrst"))
        ratios.append(half_width(found) / (stats.t.isf(0.025, 17) * np.sqrt(variance)))
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("shift", [0, -12])
def test_an_arm_that_ran_only_in_a_good_week_is_not_the_best_for_that(shift):
    """Against the control in the same weeks, early gains a tenth and late gains nothing."""
    rows = {
        "arm": ["old", "early", "old", "early", "late"],
        "week": [1, 1, 2, 2, 2],
        "mean": np.add([10, 11, 20, 22, 20], shift),
        "sd": [5] * 5,
        "n": [2000] * 5,
    }
    found = pc.compare(rows, by="arm", mean="mean", sd="sd", count="n", within="week")
    assert found["mean"][2] == pytest.approx(found["mean"][0])
    assert found["prob_best"][1] > 0.999


def test_segments_that_agree_are_no_surer_than_their_total():
    rows = {"arm": ["a", "b"] * 4, "s": np.arange(8) // 2, "k": [500, 550] * 4, "n": [10_000] * 8}
    found = pc.compare(rows, within="s", **COUNTS)
    assert max(found.segments["relative_lift_lower"]) < found.table["relative_lift_lower"][1]
    assert min(found.segments["relative_lift_upper"]) > found.table["relative_lift_upper"][1]


def test_a_small_skewed_arm_is_seldom_decided_by_its_long_tail():
    """The small arm's mean is the 99.9% quantile of what chance gives. That must not decide."""
    rng = np.random.default_rng(0)
    spend = (rng.random(200_000) < 0.1) * rng.lognormal(3, 1.2, 200_000)
    draws = rng.choice(spend, (20_000, 300))
    lucky = draws[np.argsort(draws.mean(axis=1))[-20]]
    rows = {"arm": [0] * len(spend) + [1] * 300, "y": [*spend, *lucky], "day": [1] * 200_300}
    found = pc.compare(rows, by="arm", value="y", over="day", details=True)
    assert found.trace["safe_lower"][0] < 0


def test_unnamed_weights_are_the_controls_and_then_the_others():
    rows = {"arm": ["new", "old"], "k": [10, 90], "n": [1000, 9000]}
    assert not pc.compare(rows, control="old", split="9,1", **COUNTS).split["mismatch"]
    with pytest.warns(pc.PseudocountWarning, match="read as 'new=9,old=1'"):
        assert pc.compare(rows, control="old", split="1,9", **COUNTS).split["mismatch"]


def test_the_prior_that_past_tests_teach_has_the_mean_of_lopsided_lifts():
    ratios = np.array([1.3, 1.25, 1.35, 1.3, 1.3, 0.4, 0.35, 0.45])
    hits = np.column_stack([np.full(8, 2000), 2000 * ratios]).ravel()
    rows = {"arm": [0, 1] * 8, "test": np.arange(8).repeat(2), "k": hits, "n": [20_000] * 16}
    found = pc.compare(rows, within="test", **COUNTS).lift_prior
    assert found["mean"] == pytest.approx(np.log(ratios).mean(), abs=0.01)
    assert found["sd"] == pytest.approx(np.log(ratios).std(ddof=1), rel=0.03)
