"""What is made of a user's rows: takes, percentiles, lifetimes, and looks at them."""

import os

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.means import Means
from pseudocount.metrics.takes import taken

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")


def compare(rows, **options):
    """Rows are independent unless a unit is named."""
    if "unit" not in options and isinstance(rows, pd.DataFrame):
        rows = rows.drop(columns="user", errors="ignore")
    return pc.compare(rows, by="arm", details=True, **options)


@pytest.fixture(scope="module")
def visits():
    """In b, users come more often, and each visit is quicker."""
    rng = np.random.default_rng(0)
    arm = np.arange(600) % 2
    user = np.arange(600).repeat(1 + rng.poisson(2 + 3 * arm))
    habit = rng.lognormal(0, 0.4, 600)
    rows = {
        "arm": np.array(["a", "b"])[arm[user]],
        "user": user,
        "ms": (habit * (400 - 100 * arm))[user] * rng.lognormal(0, 0.4, len(user)),
        "bought": (rng.random(len(user)) < 0.1).astype(int),
        "before": (habit + rng.normal(0, 0.2, 600))[user],
        "device": (user // 2) % 2,
        "day": rng.integers(6, size=len(user)),
    }
    return pd.DataFrame(rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"outcome": "bought", "take": "any"}, lambda x: x.groupby("user").bought.max().mean()),
        ({"outcome": "bought", "take": "count"}, lambda x: x.bought.sum() / x.user.nunique()),
        ({"value": "ms", "take": "count"}, lambda x: len(x) / x.user.nunique()),
        ({"value": "ms", "take": "sum"}, lambda x: x.ms.sum() / x.user.nunique()),
        ({"value": "ms", "take": "mean"}, lambda x: x.ms.mean()),
        ({"value": "ms", "take": "p95"}, lambda x: x.ms.quantile(0.95)),
        ({"value": "ms", "take": "P50", "over": "day"}, lambda x: x.ms.median()),
        ({"value": "ms", "take": "p90", "adjust": "before"}, lambda x: x.ms.quantile(0.9)),
    ],
)
def test_raw_is_what_pandas_makes_of_the_rows(visits, options, expected):
    arms = compare(visits, unit="user", **options).table
    assert list(arms["raw"]) == pytest.approx([expected(x) for _, x in visits.groupby("arm")])


def test_a_blank_amount_is_no_purchase(visits):
    rows = visits.assign(spend=visits.ms.where(visits.bought == 1))
    by_amount = compare(rows, unit="user", value="spend", take="any").table
    by_outcome = compare(rows, unit="user", outcome="bought", take="any").table
    assert list(by_amount["raw"]) == list(by_outcome["raw"])


def test_rows_that_are_kept_give_other_metrics_the_same_answer(visits):
    alone = compare(visits, outcome="bought").table
    both = compare(visits, outcome="bought", value="ms", take="ms=p50").table
    for field in "raw", "lower", "upper":
        assert list(both[field][:2]) == pytest.approx(list(alone[field]))


def test_the_answer_names_another_take_only_if_it_tells_another_story(visits):
    summed = compare(visits, unit="user", value="ms").sentence
    assert "summed" in summed
    assert "take=" in summed
    assert "mean of ms per row is" in summed
    assert "any" in compare(visits, unit="user", outcome="bought").sentence
    assert "take=" not in compare(visits, unit="user", value="ms", take="sum").sentence
    first = visits.drop_duplicates("user")
    assert "take=" not in compare(first, unit="user", value="ms").sentence


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": "ms", "take": "most", "unit": "user"}, "any, count, sum, mean"),
        ({"value": "ms", "take": "p100"}, "any, count, sum, mean"),
        ({"outcome": "bought", "take": "p50"}, "one measurement in each row"),
        ({"value": "ms", "take": "p99.9"}, "needs 5,000 rows in each arm"),
        ({"duration": "ms"}, "goes with observed="),
        ({"duration": "ms", "observed": "bought", "unit": "user"}, "one row for each user"),
        ({"duration": "ms", "observed": "bought", "horizon": 1e6}, "every arm was followed"),
    ],
)
def test_mistakes_are_named(visits, options, message):
    with pytest.raises(pc.InputError) as error:
        compare(visits, **options)
    assert message in str(error.value).replace("`", "")


def standard_error(values, user, take):
    arm = np.zeros(user.max() + 1, int)
    pseudo, rows, *_ = taken(Means("x"), take).per_unit(Observations(values), user, arm)
    return np.linalg.norm(pseudo - rows * pseudo.sum() / rows.sum()) / rows.sum()


def test_a_percentiles_error_is_that_of_a_bootstrap_of_users():
    rng = np.random.default_rng(1)
    rows = rng.lognormal(0, 0.6, (4000, 1)) * rng.lognormal(0, 0.2, (4000, 5))
    draws = [np.quantile(rows[rng.integers(4000, size=4000)], 0.8) for _ in range(400)]
    found = standard_error(rows.ravel(), np.arange(4000).repeat(5), "p80")
    assert found == pytest.approx(np.std(draws), rel=0.2)
    assert standard_error(rows.ravel(), np.arange(rows.size), "p80") < 0.7 * found


def test_medians_on_either_side_of_a_tie_are_not_told_apart():
    ms = np.repeat([10, 11, 10, 11], [540, 460, 495, 505])
    rows = {"arm": np.repeat(["a", "b"], 1000), "ms": ms}
    arms = compare(pd.DataFrame(rows), value="ms", take="p50").table
    assert list(arms["raw"]) == pytest.approx([10, 11])
    assert arms["decision"][1] == "undecided"


def test_a_median_at_the_edge_of_many_zeros_is_seldom_decided():
    rng, user, decided = np.random.default_rng(3), np.arange(1000), []
    for _ in range(600):
        arms = rng.lognormal(0, 0.3, (2, 1000)) * (rng.random((2, 1000)) < 0.5)
        error = np.hypot(*(standard_error(arm, user, "p50") for arm in arms))
        decided.append(np.ptp(np.median(arms, axis=1)) > 1.96 * error)
    assert np.mean(decided) < 0.05


def test_a_segments_lift_is_that_of_its_own_percentile(visits):
    found = compare(visits, unit="user", value="ms", take="p80", within="device").segments
    own = visits.groupby(["device", "arm"]).ms.quantile(0.8).unstack()
    assert list(found["raw_lift"]) == pytest.approx(list(own.b / own.a - 1))


@pytest.mark.parametrize(
    "options", [{"value": "x", "take": "p75"}, {"duration": "x", "observed": "ended"}]
)
def test_a_changing_split_makes_no_lift(options):
    """Each week's arms have the same values, in shares of 9 to 1 and then 1 to 9."""
    rng = np.random.default_rng(2)
    weeks = [
        pd.DataFrame({"x": rng.exponential(scale, 200), "ended": rng.random(200) < chance})
        for scale, chance in [(1, 0.4), (5, 0.9)]
    ]
    copies = [("a", 0)] * 9 + [("b", 0), ("a", 1)] + [("b", 1)] * 9
    rows = pd.concat(weeks[week].assign(arm=arm, week=week) for arm, week in copies)
    assert abs(compare(rows, within="week", **options).table["relative_lift"][1]) < 0.005
    assert abs(compare(rows, **options).table["relative_lift"][1]) < 0.005
    assert compare(rows.drop(columns="week"), **options).table["relative_lift"][1] > 0.4


@pytest.mark.parametrize(
    ("load", "columns", "horizon"),
    [
        ("load_waltons", ("group", "T", "E"), 50),
        ("load_rossi", ("fin", "week", "arrest"), 52),
    ],
)
def test_lifetimes_agree_with_lifelines(load, columns, horizon):
    if not os.environ.get("CI"):
        pytest.importorskip("lifelines")
    from lifelines import KaplanMeierFitter, datasets
    from lifelines.utils import restricted_mean_survival_time

    rows = getattr(datasets, load)().rename(
        columns=dict(zip(columns, ("arm", "time", "ended"), strict=True))
    )
    answer = compare(rows, duration="time", observed="ended", horizon=horizon)
    for arm, raw in zip(answer.table["group"], answer.table["raw"], strict=True):
        own = rows[rows.arm.astype(str) == str(arm)]
        fitted = KaplanMeierFitter().fit(own.time, own.ended)
        assert raw == pytest.approx(restricted_mean_survival_time(fitted, t=horizon))
        curve = answer.curves[answer.curves["group"].astype(str) == str(arm)]
        assert list(curve["time"]) == list(fitted.timeline)
        assert list(curve["at_risk"]) == list(fitted.event_table.at_risk)
        theirs = np.c_[fitted.survival_function_, fitted.confidence_interval_]
        assert curve[["survival", "lower", "upper"]].to_numpy() == pytest.approx(theirs)


def test_pseudo_values_have_greenwoods_variance():
    """By hand: areas 2 and 1.2 lie after the events at 1 and 2, of 5 and then 4 at risk."""
    rows = Observations(np.array([1, 2, 2, 4, 5.0]), np.array([1, 1, 0, 0, 1.0]))
    values = Lifetimes("t", "e", 4).per_unit(rows, None, np.zeros(5, int)).values
    after_first, after_second = 0.8 + 2 * 0.6, 2 * 0.6
    assert values.mean() == pytest.approx(1 + after_first)
    assert values.var() / 5 == pytest.approx(after_first**2 / 20 + after_second**2 / 12)


def test_no_early_look_uses_durations_that_were_known_only_later():
    rng, arm = np.random.default_rng(0), np.resize(["a", "b"], 2000)
    days = rng.exponential(np.where(arm == "b", 60, 30))
    rows = {"arm": arm, "day": np.arange(2000) // 400, "days": days.clip(0, 90), "left": days < 90}
    with pytest.warns(pc.PseudocountWarning, match="only the last look"):
        found = pc.compare(
            rows, by="arm", duration="days", observed="left", over="day", details=True
        )
    assert list(found.trace["period"]) == [4]
    assert found.choice == "b"
    assert "first clearly" not in found.sentence


def test_curves_are_a_table_and_a_plot(visits, tmp_path):
    options = {"by": "arm", "duration": "ms", "observed": "bought"}
    curves = pc.compare(visits, table="curves", plot=tmp_path / "curves.svg", **options)
    assert len(curves) == 400
    assert "Kaplan" in (tmp_path / "curves.svg").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"value": "ms", "unit": "user"},
        {"value": "ms", "unit": "user", "take": "mean", "adjust": "before"},
        {"value": "ms", "unit": "user", "take": "p90", "within": "device"},
        {"value": "ms", "unit": "user", "cap": "95%"},
        {"outcome": "bought", "unit": "user", "take": "any"},
        {"value": "ms", "cap": "90%", "adjust": "before"},
        {"events": "bought"},
    ],
    ids=str,
)
@pytest.mark.parametrize("last", [0, 3])
def test_a_file_cut_after_a_period_has_the_same_looks(visits, options, last):
    rows = visits.assign(ms=visits.ms * (1 + visits.day**2)).sort_values(["day", "arm"])
    whole = compare(rows, over="day", **options).trace
    cut = compare(rows[rows.day <= last], over="day", **options).trace
    assert np.isfinite(cut["safe_lower"].iloc[-1])
    pd.testing.assert_frame_equal(cut, whole[: last + 1], rtol=1e-5)
