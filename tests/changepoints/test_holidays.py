"""Holidays, and the check replayed over a year."""

from functools import partial

import holidays
import numpy as np
import pandas as pd
import pytest
from commanding import answer, written
from scipy import special, stats

import pseudocount as pc
from benchmarks.changes import CRASHES, SHOP_METRICS, fails_in_the_morning, healthy_shop
from pseudocount.changepoints.holiday_effects import shrunk

DAYS = pd.date_range("2022-06-01", "2025-12-25")
COUNT = {"over": "day", "events": "n", "details": True}


def quiet_christmases(last=0.2):
    factors = np.where((DAYS.month == 12) & (DAYS.day == 25), 0.2, 1)
    factors[-1] = last
    return pd.DataFrame({"day": DAYS, "n": np.random.default_rng(0).poisson(500 * factors)})


def fails(rows, as_of, **options):
    try:
        pc.changes(rows, over="day", check=True, as_of=as_of, **options)
    except pc.UnusualPeriodError:
        return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last", "country", "alarm"),
    [
        (0.2, None, True),
        (0.2, "US", False),
        (0.2, "de-by", False),
        (0.02, "US", True),
        (1, "US", True),
    ],
)
def test_the_fourth_christmas_is_expected(last, country, alarm):
    assert fails(quiet_christmases(last), "2025-12-26", events="n", holidays=country) == alarm


def test_a_forecast_expects_each_holidays_own_effect():
    rows = quiet_christmases()[:-2]
    found = pc.changes(rows, holidays="US", ahead=9, **COUNT)
    assert found.forecast["mean"].tolist() == pytest.approx([500, 100, *[500] * 7], rel=0.12)
    assert (found.outliers, found.periods.raw.tolist()) == ([], rows.n.tolist())


@pytest.mark.parametrize("line", ["{}-12-25", "25/12/{};Christmas"])
def test_a_file_of_dates(here, line):
    quiet_christmases().to_csv("a.csv", index=False)
    written(here / "days.txt", "\n".join(["date", "", *map(line.format, range(2022, 2026))]))
    found = answer("changes", "a.csv", "--over", "day", "--events", "n", "--holidays", "days.txt")
    assert found["latest"]["mean"] == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holidays": "XX"}, "'XX' is neither"),
        ({"holidays": "missing.csv"}, "No such file"),
        ({"holidays": "US", "every": "month"}, "a day or less"),
    ],
)
def test_holidays_that_cannot_be_used(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.changes(quiet_christmases(), **COUNT | options)


def test_a_market_that_is_shut_on_holidays_does_not_miss_them():
    rows = quiet_christmases()[-200:-2]
    rows = rows[~rows.day.dt.date.isin(holidays.country_holidays("US", years=2025))]
    found = pc.changes(rows, holidays="US", ahead=2, **COUNT)
    assert found.gaps == []
    assert found.forecast.period.astype(str).tolist() == ["2025-12-24", "2025-12-26"]


def test_shrinkage_is_that_of_the_joint_normal():
    kinds, wanted = np.array([0, 0, 1, 2, 2, 2]), np.array([0, 3])
    seen, noises = np.array([-1, -0.8, -0.3, -0.5, -0.6, -0.2]), np.linspace(0.01, 0.05, 6)
    every, logs, means, squares = np.append(kinds, wanted), [], [], []
    for tau in np.geomspace(0.01, 2, 12):
        for sigma in np.geomspace(0.01, 2, 12):
            joint = (
                1 + tau**2 * (every[:, None] == every) + np.diag(sigma**2 + np.pad(noises, (0, 2)))
            )
            gain = np.linalg.solve(joint[:6, :6], joint[:6, 6:]).T
            logs.append(stats.multivariate_normal(cov=joint[:6, :6]).logpdf(seen))
            means.append(gain @ seen)
            squares.append(np.diag(joint[6:, 6:] - gain @ joint[:6, 6:]) + means[-1] ** 2)
    mean, square = (special.softmax(logs) @ np.array(each) for each in (means, squares))
    assert np.array(shrunk(seen, noises, kinds, wanted)) == pytest.approx(
        np.array([mean, square - mean**2])
    )


@pytest.mark.long
@pytest.mark.parametrize("metric", SHOP_METRICS.values())
def test_a_healthy_year_gives_two_alarms_at_most(metric):
    shop = healthy_shop(rng := np.random.default_rng(0))
    assert sum(fails_in_the_morning(shop, today, metric, rng) for today in shop.index[-365:]) <= 2


@pytest.mark.long
@pytest.mark.parametrize("metric", SHOP_METRICS.values())
@pytest.mark.parametrize("crash", CRASHES)
def test_a_crash_fails_on_its_first_complete_day(metric, crash):
    shop = healthy_shop(rng := np.random.default_rng(0))
    for today in shop.index[-355::45]:
        # Holidays' counts vary too much among themselves for a fall of 60% always to stand out.
        is_holiday = shop.day[today - 1] in holidays.country_holidays("US")
        if is_holiday and "events" in metric and crash == (0.4, 1):
            continue
        assert fails_in_the_morning(shop, today, metric, rng, crash), today


def test_doubt_about_a_holiday_is_judged_less_strictly_than_a_days_noise():
    shop = healthy_shop(rng := np.random.default_rng(1))
    after_thanksgiving = shop.index[shop.day == "2025-11-28"][0]
    fails = partial(fails_in_the_morning, shop, after_thanksgiving, SHOP_METRICS["count"], rng)
    assert (fails(), fails(crash=(0.6, 1))) == (False, True)


def test_a_crash_is_not_excused_by_a_change_of_spread_that_it_caused():
    shop = healthy_shop(rng := np.random.default_rng(0))
    today = shop.index[shop.day == "2025-05-26"][0]
    assert fails_in_the_morning(shop, today, SHOP_METRICS["rate"], rng, crash=(0.4, 1))
