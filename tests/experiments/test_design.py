"""Units, ratios, covariates, caps and strata, against the same thing done by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import pseudocount as pc

pytestmark = pytest.mark.filterwarnings("ignore:A few large")


@pytest.fixture
def rows():
    rng, n = np.random.default_rng(0), 3000
    habit = rng.normal(10, 2, n)
    return pd.DataFrame(
        {
            "arm": np.resize(["a", "b"], n),
            "user": np.arange(n) % 1000,
            "day": rng.integers(1, 12, n),
            "shop": rng.choice(list("xyz"), n),
            "before": habit + rng.normal(0, 1, n),
            "y": habit + rng.normal(0, 1, n),
            "size": rng.integers(1, 5, n),
            "won": rng.binomial(1, 0.3, n),
            "spend": rng.lognormal(2, 1, n) * rng.binomial(1, 0.3, n),
        }
    )


def compared(rows, **options):
    """Rows are independent unless a unit is named."""
    if isinstance(rows, pd.DataFrame) and "user" not in options.values():
        rows = rows.drop(columns="user", errors="ignore")
    return pc.compare(rows, by="arm", **options)


def assert_alike(first, second):
    names = [name for name in first if first[name].dtype.kind == "f"]
    np.testing.assert_allclose(first[names], second[names], rtol=1e-7)


def assert_difference(table, centres, variances, slack=2e-3):
    error = 1.96 * np.sqrt(np.sum(variances))
    gap, found = centres[1] - centres[0], table.iloc[1]
    ends = found.difference_lower, found.difference, found.difference_upper
    assert ends == pytest.approx((gap - error, gap, gap + error), abs=slack * error)


def test_a_unit_is_its_rows_added_up(rows):
    users = rows.groupby(["arm", "user"], as_index=False).agg(
        y=("y", "sum"), won=("won", "sum"), n=("won", "size"), before=("before", "mean")
    )
    options = {"value": "y", "adjust": "before"}
    assert_alike(compared(rows, unit="user", **options), compared(users, **options))
    assert_alike(
        compared(rows, unit="user", outcome="won"), compared(users, successes="won", trials="n")
    )


def test_a_user_in_two_arms_is_noted(rows):
    rows.loc[1, "user"] = 0
    with pytest.warns(pc.PseudocountWarning, match="1 user .* more than one arm"):
        compared(rows, unit="user", value="y")


def test_a_ratio_has_the_delta_methods_interval(rows):
    arms = [arm for _, arm in rows.groupby("arm")]
    ratios = [arm.y.sum() / arm["size"].sum() for arm in arms]
    variances = [
        stats.sem(arm.y - ratio * arm["size"]) ** 2 / arm["size"].mean() ** 2
        for arm, ratio in zip(arms, ratios, strict=True)
    ]
    assert_difference(compared(rows, value="y", per="size"), ratios, variances)


def test_adjusting_is_least_squares(rows):
    x = np.c_[rows.arm == "a", rows.arm == "b", rows.before, rows["size"]]
    slopes = np.linalg.lstsq(x, rows.y, rcond=None)[0][2:]
    adjusted = (rows.y - x[:, 2:] @ slopes).groupby(rows.arm)
    table = compared(rows, value="y", adjust=["before", "size"])
    assert_difference(table, adjusted.mean().to_numpy(), adjusted.sem() ** 2, slack=4e-3)


@pytest.mark.filterwarnings("ignore:No choice", "ignore:Column 'before'")
def test_adjusting_for_what_the_test_changed_gives_no_choice(rows):
    rows["before"] += 2 * (rows.arm == "b")
    rows["y"] += rows.arm == "b"
    changed = pc.compare(rows, by="arm", value="y", adjust="before", details=True)
    assert changed.choice is None
    assert "'before' differs between the arms" in changed.doubts[0]
    aside = pc.Metric(value="y", adjust="before", role="secondary")
    metrics = {"plain": pc.Metric(value="y"), "aside": aside}
    informed = pc.compare(rows, by="arm", metrics=metrics, details=True)
    assert informed.choice == "b"
    assert "'before' differs between the arms" in informed.notes[0]


def test_summaries_and_counts_stand_for_their_rows(rows):
    summaries = rows.groupby(["arm", "shop"], as_index=False).y.agg(["mean", "std", "size"])
    assert_alike(
        compared(summaries, mean="mean", sd="std", count="size"), compared(rows, value="y")
    )
    repeated = rows.loc[rows.index.repeat(rows["size"])]
    assert_alike(compared(rows, value="spend", count="size"), compared(repeated, value="spend"))


@pytest.mark.parametrize("cap", [40, "99%"])
def test_a_cap_is_a_minimum(rows, cap):
    found = compared(rows, value="spend", cap=cap, details=True)
    assert found.cap == pytest.approx(40 if cap == 40 else rows.spend.quantile(0.99), rel=0.02)
    assert_alike(
        found.table, compared(rows.assign(spend=rows.spend.clip(upper=found.cap)), value="spend")
    )


def test_a_changing_split_makes_no_lift_within_weeks():
    weeks = {"arm": list("ABAB"), "week": [1, 1, 2, 2], "k": [900, 100, 250, 250]}
    weeks["n"] = [9000, 1000, 5000, 5000]
    for strata in "over", "within":
        table = compared(weeks, successes="k", trials="n", **{strata: "week"})
        assert table["relative_lift"][1] == pytest.approx(0, abs=2e-3)
    # Greenland and Robins' variance of the log of Mantel and Haenszel's risk ratio.
    error = 1.96 * np.sqrt((81 + 118.75) / 215**2)
    ends = np.log1p([table["relative_lift_lower"][1], table["relative_lift_upper"][1]])
    assert ends == pytest.approx([-error, error], abs=4e-3)


def test_each_look_is_the_answer_on_the_rows_so_far(rows):
    trace = compared(rows, outcome="won", over="day", table="trace")
    assert trace.period.tolist() == list(range(1, 12))
    early = (
        compared(rows[rows.day <= 4], outcome="won", over="day", control="a")
        .set_index("group")
        .loc["b"]
    )
    assert list(trace.loc[3, ["relative_lift", "safe_lower", "safe_upper"]]) == pytest.approx(
        list(early[["relative_lift", "relative_lift_lower", "relative_lift_upper"]])
    )
    assert (trace.safe_lower < trace.relative_lift_lower).all()


def test_a_lift_prior_matches_quadrature():
    arms = {"arm": ["a", "b"], "k": [40, 70], "t": [1000, 1100]}
    found = compared(arms, events="k", exposure="t", lift_prior=0.2)
    lifts = np.linspace(-2, 2, 4001)
    likelihood = stats.binom.pmf(70, 110, 1 / (1 + np.exp(-lifts) / 1.1))
    belief = likelihood * stats.norm.pdf(lifts, 0, 0.2)
    evidence = integrate.trapezoid(belief, lifts)
    assert found["bayes_factor_no_lift"][1] == pytest.approx(likelihood[2000] / evidence, rel=2e-3)
    assert np.log1p(found["relative_lift"][1]) == pytest.approx(
        belief @ lifts / belief.sum(), abs=2e-3
    )


def test_each_metric_of_a_scorecard_is_as_it_would_be_alone(rows):
    rows.loc[5:50, "y"] = np.nan
    rows["left"] = np.where(rows["size"] > 3, "yes", "no")
    options = {"within": "shop", "details": True}
    found = compared(
        rows, outcome="won", value=["y", "spend"], per=["", "size"], guardrail="left", **options
    )
    alone = [
        {"outcome": "won"},
        {"value": "y"},
        {"value": "spend", "per": "size"},
        {"outcome": "left"},
    ]
    for metric, columns in zip(found.metrics, alone, strict=True):
        expected = compared(rows, **columns, **options)
        assert metric["rows_left_out"] == expected.rows_left_out
        same = ["mean", "relative_lift", "difference"]
        assert_alike(metric["arms"][same], expected.arms[same])
        assert list(metric["segments"].raw_lift) == pytest.approx(list(expected.segments.raw_lift))


@pytest.mark.slow
@pytest.mark.parametrize("more", [{"cap": "99%"}, {"unit": "user"}])
@pytest.mark.filterwarnings("ignore:.*more than one segment")
def test_files_and_partitions_add_up_to_the_whole(rows, tmp_path, more):
    dask = pytest.importorskip("dask.dataframe")
    options = {"outcome": "won", "value": "spend", "adjust": "before", "over": "day"} | more
    whole = pc.compare(rows, by="arm", **options)
    paths = [tmp_path / f"{at}.parquet" for at in range(3)]
    for at, path in enumerate(paths):
        rows[1000 * at : 1000 * (at + 1)].to_parquet(path)
    assert_alike(whole, compared(paths, **options).to_pandas())
    assert_alike(whole, compared(dask.from_pandas(rows, npartitions=4), **options))


def test_a_mean_near_zero_has_no_lift_in_per_cent_but_is_still_decided(rows):
    rows["y"] += (rows.arm == "b") - rows.y[rows.arm == "a"].mean()
    found = compared(rows, value="y", over="day", within="shop", details=True)
    assert np.isnan(found.arms.relative_lift[1])
    assert found.arms.decision[1] == "better"
    assert "% better" not in found.sentence


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
@pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")
def test_scraps_of_data_get_an_answer_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([3, 6, 15, 60, 400])
    k = rng.poisson(rng.choice([0, 0.1, 3]) * rng.gamma(0.5, 2, n))
    rows = {
        "arm": rng.integers(rng.integers(2, 4), size=n),
        "k": k,
        "n": k + rng.integers(3, size=n),
    }
    rows |= {
        name: rng.integers(size, size=n) for name, size in {"s": 3, "d": 5, "u": 30, "x": 4}.items()
    }
    rows["y"] = k * rng.lognormal(0, 2, n) - rng.choice([0, 1])
    metrics = [
        {"successes": "k", "trials": "n"},
        {"events": "k"},
        {"value": "y"},
        {"value": "y", "per": "n"},
    ]
    parts = {
        "within": "s",
        "over": "d",
        "unit": "u",
        "adjust": "x",
        "lift_prior": 0.1,
        "min_lift": 0.1,
    }
    options = {name: value for name, value in parts.items() if rng.random() < 0.35}
    try:
        found = compared(rows, details=True, **metrics[seed % 4], **options)
    except pc.InputError as error:
        assert error.option or "Arm" in str(error)  # noqa: PT017
    else:
        assert "nan" not in repr(found._report.summary(20)).lower()
        assert sum(found.arms["prob_best"]) == pytest.approx(1)
        assert np.all(np.less(found.arms["lower"], found.arms["upper"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": ["y", "spend", "size"], "per": ["size", "won"]}, "per= is given 2 times"),
        ({"outcome": "won", "per": "size"}, "per= goes with value="),
        ({"outcome": "won", "cap": 3}, "cap= is for a metric of value="),
        ({"value": "spend", "cap": "60%"}, "every value"),
        ({"value": "y", "adjust": "y"}, "known before"),
        ({"value": "y", "within": "arm"}, "both name"),
        ({"value": "y", "over": "before"}, "periods or more"),
        ({"category": "shop", "within": "user"}, "not available with"),
        ({"value": "y", "minimise": "won"}, "names a metric"),
        ({"value": "y", "within": "user"}, "never ran beside"),
    ],
)
def test_mistakes_are_named(rows, options, message):
    with pytest.raises(pc.InputError, match=message):
        compared(rows, **options)
