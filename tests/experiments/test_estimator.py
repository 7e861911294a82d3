"""Laws of the one estimator: it is continuous, and its one interval is the one that decides."""

import numpy as np
import pandas as pd
import pytest
from commanding import run
from scipy import integrate, stats

import pseudocount as pc
from pseudocount.distributions.skewed_t import SkewedT
from pseudocount.inference.lifts import Lifts

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")

KINDS = {
    "outcomes": {"outcome": "won"},
    "successes": {"successes": "clicks", "trials": "views"},
    "steady events": {"events": "steady"},
    "dispersed events": {"events": "views", "exposure": "hours"},
    "normal values": {"value": "height"},
    "skewed values": {"value": "spend"},
    "values of either sign": {"value": "profit"},
    "ratios": {"value": "spend", "per": "views"},
    "summaries": {"mean": "height", "sd": "hours", "count": "views"},
    "adjusted values": {"value": "spend", "adjust": "hours"},
    "users' sums": {"value": "spend", "unit": "user"},
    "percentiles": {"value": "height", "take": "p50"},
    "lifetimes": {"duration": "hours", "observed": "won", "horizon": 1.2},
}


@pytest.fixture(scope="module")
def rows():
    rng, size = np.random.default_rng(0), 130
    views, spend = 2 + rng.poisson(rng.gamma(2, 3, size)), rng.lognormal(2, 0.9, size)
    columns = {"arm": ["a", "b"] * (size // 2), "user": np.arange(size) % 100, "views": views}
    columns |= {
        "clicks": rng.binomial(views, rng.beta(2, 4, size)),
        "won": rng.integers(2, size=size),
    }
    columns |= {"steady": rng.integers(9, 12, size), "hours": rng.uniform(0.5, 2, size)}
    return pd.DataFrame(columns).assign(
        height=rng.normal(170, 9, size), spend=spend, profit=spend - 9
    )


def compare(rows, **options):
    return pc.compare(rows, by="arm", **options).iloc[1]


def width(arm):
    return arm.difference_upper - arm.difference_lower


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_one_more_row_moves_the_answer_only_a_little(rows, kind):
    """Across the sizes at which a rule might begin to trust a dispersion or a skewness."""
    sizes = [*range(44, 54), *range(99, 111)]
    arms = [compare(rows[:size], **KINDS[kind]) for size in sizes]
    steps = np.diff(sizes) == 1
    assert np.abs(np.diff(np.log(list(map(width, arms)))))[steps].max() < 0.3
    scores = stats.norm.ppf([arm.prob_beats_control for arm in arms])
    assert np.abs(np.diff(scores))[steps].max() < 0.7


@pytest.mark.parametrize("kind", [name for name, own in KINDS.items() if "spend" in own.values()])
def test_a_nudge_below_zero_moves_nothing(rows, kind):
    first, second = (
        compare(rows.assign(spend=rows.spend.mask(rows.index == 0, low)), **KINDS[kind])
        for low in (0, -1e-7)
    )
    numbers = ["lower", "upper", "prob_beats_control", "difference_lower", "difference_upper"]
    assert list(first[numbers]) == pytest.approx(list(second[numbers]), rel=1e-5)


@pytest.mark.slow
def test_skewness_sets_in_by_degrees():
    normal = stats.norm.ppf((np.arange(300) + 0.5) / 300)
    arm, leans = np.where(np.arange(300) % 15 == 7, "b", "a"), []
    for sigma in np.linspace(0.02, 0.8, 40):
        found = compare(pd.DataFrame({"arm": arm, "y": np.exp(sigma * normal)}), value="y")
        leans.append((found.upper + found.lower - 2 * found["mean"]) / (found.upper - found.lower))
    assert leans[0] == pytest.approx(0, abs=1e-9)
    assert leans[-1] > 0.1
    assert np.abs(np.diff(leans)).max() < 0.03


def test_a_tiny_row_beside_two_totals_changes_next_to_nothing():
    totals = pd.DataFrame({"arm": ["a", "b", "b"], "k": [120, 158, 0], "n": [1000, 1000, 1]})
    first, second = (compare(each, successes="k", trials="n") for each in (totals[:2], totals))
    assert width(second) == pytest.approx(width(first), rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("dispersion", [1, 3, 30])
def test_three_rows_an_arm_seldom_decide_by_chance(dispersion):
    rng, decided = np.random.default_rng(dispersion), []
    for _ in range(150):
        hits = rng.binomial(10_000, rng.normal(0.1, np.sqrt((dispersion - 1) * 0.09 / 10_000), 6))
        rows = {"arm": list("aaabbb"), "k": hits, "n": [10_000] * 6}
        decided.append(pc.compare(rows, by="arm", successes="k", trials="n")["decision"][1])
    assert np.mean(np.not_equal(decided, "undecided")) <= 0.08


@pytest.mark.parametrize("columns", [("successes", "trials"), ("events", "exposure")])
@pytest.mark.parametrize("size", [10, 300, 5000, 40_000])
def test_a_small_arm_with_no_successes_has_no_lift(columns, size):
    rows = pd.DataFrame({"arm": ["a", "b"], "k": [20, 0], "n": [100_000, size]})
    found = compare(rows, **dict(zip(columns, "kn", strict=True)))
    assert found.relative_lift <= 1e-3
    assert found.prob_beats_control < 0.5
    assert found.upper > 2 / size


@pytest.mark.parametrize("columns", [("successes", "trials"), ("events", "exposure")])
def test_a_surge_in_a_small_arm_is_not_held_back(columns):
    rows = pd.DataFrame({"arm": ["a", "b"], "k": [100, 10], "n": [100_000, 100]})
    found = compare(rows, **dict(zip(columns, "kn", strict=True)))
    assert found["mean"] == pytest.approx(0.1, rel=0.1)
    assert found.decision == "better"


@pytest.mark.slow
@pytest.mark.parametrize("over", [None, "day"])
def test_the_decision_is_what_the_interval_says(over):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(40):
        arms, days = rng.integers(2, 5), 6 if over else 1
        day, arm = np.divmod(np.arange(arms * days), arms)
        trials = rng.choice([30, 3000, 100_000], arms)[arm]
        hits = rng.binomial(trials, rng.choice([0.002, 0.1]) * rng.lognormal(0, 0.4, arms)[arm])
        rows = pd.DataFrame({"arm": arm, "day": day, "k": hits, "n": trials})
        table = pc.compare(rows, by="arm", successes="k", trials="n", over=over, per_period=True)
        for found in table[1:].itertuples():
            said = {"better": (True, False), "worse": (False, True), "undecided": (False, False)}
            for name in "relative_lift", "difference":
                lower, upper = (getattr(found, f"{name}_{end}") for end in ("lower", "upper"))
                assert (lower > 0, upper < 0) == said[found.decision]
            seen.add(found.decision)
    assert len(seen) == 3


def test_a_lift_that_only_the_prior_supports_gets_the_interval_of_the_counts():
    shown = " ".join(run("compare", "old=20/100000", "new=1/300").split())
    assert "(20% lower to" in shown
    assert "probability" not in shown
    assert "P(" not in shown
    share = 300 * 0.796 / (100_000 + 300 * 0.796)
    assert stats.binom.sf(1, 21, share) + stats.binom.pmf(1, 21, share) / 2 == pytest.approx(
        0.025, abs=1e-3
    )


def test_one_unit_an_arm_is_refused():
    rows = {"arm": ["a", "b"], "city": ["x", "y"], "k": [100, 190], "n": [1000, 1000]}
    with pytest.raises(pc.InputError, match="one value of 'city'"):
        pc.compare(rows, by="arm", successes="k", trials="n", unit="city")


def test_a_skewed_t_agrees_with_quadrature_and_simulation():
    arms = SkewedT([6, 40], [1.0, 1.3], [0.3, 0.2], [0.8, -0.4])
    assert integrate.quad(arms[0].pdf, -np.inf, 2)[0] == pytest.approx(arms[0].cdf(2))
    lower, upper = arms.hdi()
    assert arms.pdf(lower) == pytest.approx(arms.pdf(upper), rel=1e-4)
    draws = arms.sample(400_000, 0)
    assert arms.mean() == pytest.approx(draws.mean(axis=0), abs=3e-3)
    assert pc.prob_best(arms)[0] == pytest.approx(np.mean(draws[:, 0] > draws[:, 1]), abs=3e-3)
    ends = np.quantile(draws[:, 1] - draws[:, 0], [0.025, 0.975])
    assert Lifts(arms[1:], arms[:1]).difference(0.95).ravel() == pytest.approx(ends, abs=0.02)


def test_values_far_from_zero_have_the_safe_bounds_of_their_difference(rows):
    rows = rows.assign(day=rows.index // 30, y=rows.height - 170)
    near, far = (compare(rows.assign(y=rows.y + at), value="y", over="day") for at in (0, 1e12))
    assert width(far) == pytest.approx(width(near), rel=0.1)  # the prior on noise is relative
