"""One series, from the outside. Each rule of docs/methods.md#changes has a series that needs it."""

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run

import pseudocount as pc
from benchmarks.changes import finds_short_step, marked_scores, ours, ours_on_values, series
from calibration.commands.changes import autoregressive

DAY = np.arange(210)
WEEKDAY = (DAY + 2) % 7


def daily(values, kind="value", step="D", **options):
    days = (np.datetime64("2025-01-01", step) + np.arange(len(values))).astype(str)
    return pc.changes({"day": days, "v": values}, over="day", details=True, **{kind: "v"} | options)


def noise(seed=0, size=210):
    return np.random.default_rng(seed).normal(size=size)


def counts(means, seed=0):
    return np.random.default_rng(seed).poisson(means)


def only_change(found):
    (change,) = pd.DataFrame(found.changes).to_dict("records")
    return change


@pytest.mark.parametrize("kind", ["overdispersed", "weekly", "outlier", "means"])
@pytest.mark.long
def test_steady_series_are_left_alone_and_steps_are_dated(kind):
    rng = np.random.default_rng(1)
    assert sum(bool(ours(series(rng, kind, 60))) for _ in range(40)) <= 3
    steps = [ours(series(rng, kind, 60, step=3)) for _ in range(20)]
    assert sum(len(found) == 1 and abs(found[0] - 20) <= 2 for found in steps) >= 17


@pytest.mark.long
def test_the_band_and_the_dates_interval_cover():
    rng, dated, inside = np.random.default_rng(2), [], []
    for _ in range(60):
        level = 1.75 * (np.arange(60) >= (at := rng.integers(15, 45)))
        found = pc.changes(
            {"t": range(60), "v": level + rng.standard_t(8, 60)}, over="t", value="v", details=True
        )
        inside.append(np.mean((found.periods["lower"] < level) & (level < found.periods["upper"])))
        dated += [
            a <= at <= b
            for a, b in zip(found.changes["earliest"], found.changes["latest"], strict=True)
        ]
    assert len(dated) > 45
    assert min(np.mean(dated), np.mean(inside)) > 0.88


def test_a_long_series_is_dated_to_the_period():
    level = np.repeat([100, 200, 120, 190], [1234, 17, 2500, 1249])
    frame = {"t": range(5000), "k": np.random.default_rng(0).poisson(level)}
    assert pc.changes(frame, over="t", events="k")["period"] == [1234, 1251, 3751]


@pytest.mark.slow
def test_dates_as_people_write_them_in_any_order(here):
    given = series(np.random.default_rng(0), "weekly", 90, step=5)
    given["frame"]["k"][70] *= 3
    rows = pd.DataFrame(given["frame"]).drop(index=[3, 4, 50])
    halves = rows.assign(k=rows.k // 2, n=rows.n // 2)
    rough = pd.concat([halves, rows.assign(k=rows.k - halves.k, n=rows.n - halves.n)]).sample(
        frac=1, random_state=0
    )
    rough.assign(day=pd.to_datetime(rough.day).dt.strftime("%a %d/%m/%Y")).to_csv(
        "a.csv", index=False
    )
    words = "changes", "a.csv", "--over", "day", "--successes", "k", "--trials", "n"
    found, clean = answer(*words), pc.changes(rows, over="day", successes="k", trials="n")
    (change,) = found["changes"]
    assert (change["period"], change["after"]) == ("Fri 31/01/2025", pytest.approx(clean.after[0]))
    assert (found["patterns"], found["outliers"][-1]) == (["weekly"], "Wed 12/03/2025")
    assert "rose from" in run(*words, "--report", "a.html")


@pytest.mark.parametrize(
    ("columns", "values", "periods"),
    [
        ({"value": "v"}, [7] * 12, []),
        ({"value": "v"}, [1e12] * 6 + [1e12 + 1] * 6, [6]),
        ({"events": "v"}, [0] * 12, []),
        ({"outcome": "v"}, [0] * 20 + [1] * 20, [20]),
        ({"value": "v", "per": "t1"}, np.arange(1, 13) * np.repeat([2, 5], 6), [6]),
        ({"events": "v"}, [100] * 11 + [900], []),
    ],
)
def test_series_without_noise(columns, values, periods):
    frame = {"t": range(len(values)), "t1": range(1, len(values) + 1), "v": values}
    assert pc.changes(frame, over="t", **columns)["period"] == periods


STEADY = {
    "correlated": lambda rng: 50 + autoregressive(rng, 210, 0.85),
    "random walk": lambda rng: rng.normal(size=210).cumsum(),
    "wander under noise": lambda rng: autoregressive(rng, 210, 0.96) * 1.5 + rng.normal(size=210),
    "trend": lambda rng: DAY / 10 + rng.normal(size=210),
    "exponential": lambda rng: 1.015**DAY * rng.lognormal(0, 0.03, 210),
    "noise that grows with the trend": lambda rng: (10 + DAY) * rng.normal(1, 0.04, 210),
    "weekly on a trend": lambda rng: counts((100 + 4 * DAY) * (1 - 0.6 * (WEEKDAY > 4)), rng),
    "a cycle of its own length": lambda rng: 6 * np.sin(DAY / 7) + rng.normal(size=210),
    "recurring jumps": lambda rng: (rng.standard_t(1, 210).clip(-60, 60)).cumsum(),
    "mostly zero": lambda rng: (rng.random(210) < 0.15) * rng.gamma(4, 5, 210),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", STEADY)
def test_what_only_looks_like_a_change(kind):
    found = [daily(STEADY[kind](np.random.default_rng(seed))) for seed in range(8)]
    # The largest of many jumps is now and then taken for a change.
    assert sum(bool(each.changes["period"]) for each in found) <= 1 + (kind == "recurring jumps")


def test_a_trend_is_stated_with_its_slope():
    found = daily(100 + 0.5 * DAY + 3 * noise())
    assert found.trend["lower"] < 0.5 < found.trend["upper"] < 0.52
    assert "steady trend, rising by 0.49" in found.sentence
    assert daily(100 + noise()).trend is None


@pytest.mark.parametrize(
    ("values", "kind", "before", "after"),
    [
        (50 + noise() + 4 * (DAY >= 120), "level", 50, 54),
        (50 + noise() + 0.2 * (DAY - 120).clip(0), "slope", 0, 0.2),
        (50 + noise() * np.where(DAY < 120, 1, 3), "spread", 1, 3),
        (np.where((DAY >= 120) & (WEEKDAY == 6), 0, 200 + 9 * noise()), "pattern", 200, 0),
    ],
)
def test_each_kind_is_named_with_what_it_was_and_became(values, kind, before, after):
    change = only_change(daily(values))
    assert change["kind"] == kind
    assert change["earliest"] <= "2025-05-01" <= change["latest"]
    assert change["before_lower"] <= before <= change["before_upper"]
    assert change["after_lower"] <= after <= change["after_upper"]
    assert change["phase"] == ("Sunday" if kind == "pattern" else None)


def test_a_step_in_a_random_walk_has_the_values_beside_it():
    walk = (noise(3) - 0.1).cumsum() + 12 * (DAY >= 120)
    change = only_change(daily(walk))
    assert (change["before"], change["after"]) == pytest.approx(walk[119:121], abs=1.5)


def test_a_short_surge_and_its_return_keep_their_height():
    values = counts(np.full(210, 3))
    values[100:103] = 90, 60, 30
    found = daily(values, "events")
    assert found.changes["period"] == ["2025-04-11", "2025-04-14"]
    assert found.changes["after"][0] == pytest.approx(60, rel=0.03)
    assert found.outliers == []


def test_a_giant_step_hides_no_small_one():
    values = noise() + 1000 * (DAY >= 70) + 5 * (DAY >= 140)
    assert daily(values).changes["period"] == ["2025-03-12", "2025-05-21"]


def test_ripples_on_a_smooth_trend_are_too_small_to_count():
    assert daily(DAY + 0.5 * (DAY >= 120) + 0.01 * noise()).changes["period"] == []


@pytest.mark.parametrize(
    ("step", "length", "means", "patterns"),
    [
        ("D", 365, lambda t: np.where(t.day > t.days_in_month - 2, 300, 100), ["month-end"]),
        ("D", 800, lambda t: 300 + 150 * np.sin(t.dayofyear / 58.1), ["yearly"]),
        ("M", 96, lambda t: np.where(t.month == 12, 900, 500), ["yearly"]),
        ("h", 600, lambda t: np.where((t.hour > 8) & (t.hour < 18), 80, 10), ["daily"]),
    ],
)
def test_seasons_of_the_calendar(step, length, means, patterns):
    times = pd.DatetimeIndex(
        (np.datetime64("2025-01-01", step) + np.arange(length + 40)).astype("M8[s]")
    )
    frame = pd.DataFrame({"t": times, "k": counts(means(times))})
    found = pc.changes(frame[:length], over="t", events="k", ahead=40, details=True)
    assert (len(found.changes), found.patterns) == (0, patterns)
    assert found.forecast["mean"].to_numpy() == pytest.approx(
        np.asarray(means(times))[length:], rel=0.2
    )
    assert pd.to_datetime(found.forecast["period"]).tolist() == times[length:].tolist()


def test_a_change_of_size_is_no_change_in_a_rare_rate():
    trials = np.where(DAY < 105, 100, 3000)
    frame = {"t": DAY, "k": np.random.default_rng(0).binomial(trials, 0.002), "n": trials}
    assert pc.changes(frame, over="t", successes="k", trials="n")["period"] == []


def test_small_periods_count_for_less():
    trials = np.where(DAY < 105, 300, 30_000)
    frame = {"t": DAY, "k": np.random.default_rng(0).binomial(trials, 0.2), "n": trials}
    assert pc.changes(frame, over="t", successes="k", trials="n")["period"] == []


def test_a_wander_moves_on_during_a_gap():
    kept = (DAY < 60) | (DAY >= 150)
    walks = ((noise(seed).cumsum() + 14 * (DAY > 100))[kept] for seed in range(8))
    found = [pc.changes({"t": DAY[kept], "v": each}, over="t", value="v") for each in walks]
    assert sum(bool(each["period"]) for each in found) <= 2


@pytest.mark.parametrize("unit", [1e-170, 1e90, -1])
def test_units_change_nothing(unit):
    values = noise() + 3 * (DAY >= 120)
    plain, scaled = (only_change(daily(values * each)) for each in (1, unit))
    assert scaled["period"] == plain["period"]
    assert scaled["after"] / unit == pytest.approx(plain["after"])


def test_a_change_that_is_sure_but_small_can_be_hidden():
    values = 100 + 0.1 * noise() + 1.0 * (DAY >= 70) + 20 * (DAY >= 140)
    assert len(daily(values).changes["period"]) == 2
    found = daily(values, min_change="5%")
    assert found.changes["period"] == ["2025-05-21"]
    assert "1 smaller change is not shown" in found.notes[-1]


def test_independent_takes_extra_variance_for_changes():
    values = counts(1000 * np.exp(0.1 * noise()))
    assert daily(values, "events").dispersion == pytest.approx(11, rel=0.25)
    assert daily(values, "events").changes["period"] == []
    assert len(daily(values, "events", independent=True).changes["period"]) > 3


@pytest.mark.long
def test_series_that_people_marked(data):
    f1, cover, _ = marked_scores(data, ours_on_values)
    assert f1 >= 0.70
    assert cover >= 0.64


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")
def test_scraps_of_data_get_an_answer_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([5, 9, 30, 120])
    k = rng.poisson(rng.choice([0, 0.1, 3, 500]) * rng.gamma(0.7, 1.5, size))
    rows = {
        "t": rng.integers(0, rng.choice([6, size, 9 * size]), size),
        "k": k,
        "s": rng.integers(2, size=size),
    }
    rows |= {
        "n": k + rng.integers(3, size=size),
        "y": k * rng.lognormal(0, 2, size) - rng.integers(2),
    }
    if seed % 2:
        rows["t"] = (np.datetime64("2025-01-01") + rows["t"]).astype(str)
    metrics = [
        {"successes": "k", "trials": "n"},
        {"events": "k"},
        {"value": "y"},
        {"value": "y", "per": "n"},
        {},
    ]
    options = {"within": "s", "take": "sum", "ahead": 3}
    options = {name: value for name, value in options.items() if rng.random() < 0.5}
    if "per" in metrics[seed % 5]:
        options.pop("take", None)
    try:
        found = pc.changes(rows, over="t", details=True, **metrics[seed % 5], **options)
    except pc.InputError as error:
        assert "period(s) with data" in str(error)  # noqa: PT017
    else:
        assert "nan" not in repr(found._report.summary(20)).lower()
        assert np.all(np.less_equal(found.periods["lower"], found.periods["upper"]))
        assert found.latest["lower"] <= found.latest["mean"] <= found.latest["upper"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (2, {}, "use compare"),
        (100_001, {}, "limit is 100,000"),
        (9, {"every": "year"}, "hour, day, week or month"),
        (9, {"take": "max"}, "sum or mean"),
        (9, {"ahead": 0}, "from 1 to 1000"),
        (9, {"by": "t"}, "different columns"),
        (9, {"min_change": 5}, "Add the sign"),
    ],
)
def test_limits_and_mistakes(rows, options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.changes({"t": range(rows), "k": [1] * rows}, over="t", events="k", **options)


@pytest.mark.slow
def test_a_step_in_a_short_series_is_not_put_down_to_a_trend_or_a_wander(monkeypatch):
    def doubt():
        stepped = (noise(seed, 30) + 3 * (DAY[:30] >= 10) for seed in range(10))
        return np.mean([daily(each).prob_no_change for each in stepped])

    with_the_rule = doubt()
    monkeypatch.setattr("pseudocount.changepoints.levels._LONG", 1)
    assert with_the_rule < min(0.15, doubt() / 2)


def test_the_band_holds_both_levels_where_the_date_is_in_doubt():
    found = daily(noise() + 1.3 * (DAY >= 100))
    change, periods = only_change(found), pd.DataFrame(found.periods).set_index("period")
    unsure = periods[change["earliest"] : change["latest"]][:-1]
    assert len(unsure) > 1
    assert (unsure.lower <= change["before"]).all()
    assert (unsure.upper >= change["after"]).all()


def test_a_cycle_of_its_own_length_is_named_and_forecast():
    found = daily(6 * np.sin(2 * np.pi * DAY / 44) + noise(), ahead=30)
    assert found.patterns == ["44-period"]
    later = 6 * np.sin(2 * np.pi * np.arange(210, 240) / 44)
    assert found.forecast["mean"] == pytest.approx(later, abs=1)


def test_a_run_of_ties_in_rounded_values_is_no_quiet_segment():
    found = [daily(np.round(20 + 0.35 * noise(seed))) for seed in range(4)]
    assert not any(each.changes["period"] or each.latest["unusual"] for each in found)
    assert all(each.latest["upper"] - each.latest["lower"] > 1 for each in found)


@pytest.mark.slow
@pytest.mark.parametrize("step", [8, 1000])
def test_a_clear_step_in_a_few_periods(step):
    rng = np.random.default_rng(0)
    assert sum(finds_short_step(rng, step=step) for _ in range(10)) >= 9


@pytest.mark.long
def test_a_few_steady_periods_are_left_alone():
    assert sum(bool(ours_on_values(noise(seed, 6 + seed % 3))) for seed in range(200)) <= 8


def test_a_bend_is_not_put_down_to_the_year():
    values = (100 + 0.15 * (np.arange(365) - 120).clip(0) + noise(seed, 365) for seed in range(3))
    assert [daily(each).changes["kind"] for each in values] == [["slope"]] * 3


@pytest.mark.parametrize("kind", ["events", "value"])
def test_a_slide_in_large_counts_is_found_however_they_are_named(kind):
    level = np.interp(DAY, [120, 140], [30_000, 4000]) * np.where(WEEKDAY > 4, 0.8, 1)
    wander = autoregressive(np.random.default_rng(0), 210, 0.6)
    first = daily(counts(level * np.exp(0.1 * wander)), kind).changes
    assert first["kind"][0] in ("level", "slope")
    assert "2025-04-26" <= first["period"][0] <= "2025-05-11"


@pytest.mark.slow
def test_series_that_are_fitted_together_get_their_own_answers(monkeypatch):
    monkeypatch.setattr("pseudocount.changepoints.findings.learned_shift", lambda _: 0.0)
    means = [
        np.full(210, 0.5),
        np.where(DAY < 70, 300, 200) * np.where(WEEKDAY > 4, 0.6, 1),
        np.where((DAY >= 120) & (WEEKDAY == 6), 20, 200),
        20 * 1.015**DAY * np.where(DAY % 100 < 50, 1, 2),
        200 + 60 * np.sin(DAY / 7),
    ]
    days, values = np.datetime64("2025-01-01") + DAY, counts(means)
    rows = {"day": np.tile(days, 5).astype(str), "v": values.ravel(), "s": np.arange(5).repeat(210)}
    together = pc.changes(rows, over="day", events="v", by="s", ahead=5, details=True)
    for own, found in zip(values, together.series, strict=True):
        alone = daily(own, "events", ahead=5)
        assert found["changes"]["period"] == alone.changes["period"]
        assert found["patterns"] == alone.patterns
        assert found["periods"]["mean"] == pytest.approx(alone.periods["mean"])
        assert found["forecast"]["upper"] == pytest.approx(alone.forecast["upper"])


def widths(values, ahead):
    forecast = daily(values, ahead=ahead).forecast
    return np.subtract(forecast["upper"], forecast["lower"])


def test_a_forecast_allows_for_steps_like_those_before():
    # Five steps of 20 in 210 days make another likelier than not in 40 days, but not tomorrow.
    found = widths(noise() + 20 * (DAY // 35 % 2), ahead=40)
    assert found[0] < 8 < 50 < found[-1] < 100
    assert widths(noise(), ahead=40)[-1] < 5


def test_a_forecast_is_as_wide_as_its_earlier_errors_were():
    # One day in twelve is wild. The fit sets those aside, but the days ahead will have them too.
    values = noise() + 12 * (np.random.default_rng(1).random(210) < 1 / 12)
    assert widths(values, ahead=14)[-1] > 1.4 * widths(noise(), ahead=14)[-1]
