"""Steady daily series of 30, 90 or 365 days give the false alarms, and those with a step of three
standard errors are dated if a change is listed within two days of it. Short series have 8 to 11
values and a step of 8 SDs. Thirteen series of the Turing Change Point Dataset are scored against
their annotators' marks, as van den Burg and Williams (2020) do; the model was developed with these
in view, so expect worse on others. ruptures runs PELT.

Forecasts start from eight origins in the second half of each real series. They run a year ahead for
months, two weeks for days, and six periods for the marked series. Their mean absolute error is set
against that of statsmodels' ETS, with its trend and seasons chosen by AICc. The check is run on
each morning of a simulated shop's healthy year, which has growth, weekends, holidays and a partial
last day; and again after each of some planted crashes.
"""

import json
import warnings
from functools import partial
from itertools import pairwise, product

import holidays
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

import pseudocount as pc
from benchmarks.measure import median_seconds, race
from calibration.commands.changes import conversions, heavy_tails, rare_events

KINDS = {
    "binomial": partial(conversions, spread=0),
    "overdispersed": conversions,
    "weekly": partial(conversions, weekly=True),
    "outlier": partial(conversions, outlier=True),
    "growing": partial(conversions, growth=25),
    "wandering": partial(conversions, correlation=0.5),
    "rare events": rare_events,
    "means": heavy_tails,
}


def series(rng, kind, days, step=0):
    """Keywords for `changes`. From a third of the way on, the level is `step` SDs higher."""
    drawn = KINDS[kind](rng, days, step)
    return {"frame": {"day": drawn.dates, **drawn.columns}, **drawn.options}


def ours(given):
    days = given["frame"]["day"].tolist()
    return [days.index(period) for period in pc.changes(**given, over="day")["period"]]


def pelt(given):
    """With the BIC's penalty, and the noise from successive differences."""
    import ruptures

    values = given["frame"]["k"] / given["frame"].get("n", 1)
    penalty = np.mean(np.diff(values) ** 2) * np.log(len(values))
    return ruptures.KernelCPD("linear", min_size=2).fit(values).predict(pen=penalty)[:-1]


def f1(annotations, found, margin=5):
    """Van den Burg and Williams' (2020). Period 0 counts as a change for everyone."""
    found, marked = {0, *found}, [{0, *each} for each in annotations]

    def matched(truth):
        left = set(found)
        for place in sorted(truth):
            near = [each for each in left if abs(each - place) <= margin]
            left -= {min(near, key=lambda each: abs(each - place), default=None)}
        return len(found) - len(left)

    precision = matched(set().union(*marked)) / len(found)
    recall = np.mean([matched(each) / len(each) for each in marked])
    return 2 * precision * recall / (precision + recall)


def cover(annotations, found, length):
    """Each marked segment's best Jaccard overlap with a found one, weighted by its length."""

    def segments(places):
        return list(pairwise([0, *sorted(places), length]))

    def overlap(a, b):
        return max(min(a[1], b[1]) - max(a[0], b[0]), 0) / (max(a[1], b[1]) - min(a[0], b[0]))

    best = [
        sum((a[1] - a[0]) * max(overlap(a, b) for b in segments(found)) for a in segments(marked))
        for marked in annotations
    ]
    return np.mean(best) / length


def marked_series(data):
    rows = pd.read_csv(data / "changes/tcpd.csv")
    return {name: each.to_numpy() for name, each in rows.groupby("series").value}


def marked_scores(data, find):
    """The mean F1, cover and number of changes, on the series that people marked."""
    marks = json.loads((data / "changes/tcpd-annotations.json").read_text("utf-8"))
    values = marked_series(data)
    found = {name: find(each) for name, each in values.items()}
    scores = [
        (f1(marks[name], each), cover(marks[name], each, len(values[name])), len(each))
        for name, each in found.items()
    ]
    return np.mean(scores, axis=0)


def ours_on_values(values):
    return sorted(
        {*pc.changes({"t": range(len(values)), "v": values}, over="t", value="v")["period"]}
    )


def pelt_on_values(values, penalty=3):
    import ruptures

    fitted = ruptures.Pelt("l2").fit((values - values.mean()) / values.std())
    return fitted.predict(pen=penalty * np.log(len(values)))[:-1]


def many_series(count=1000, days=365):
    """Daily orders with a weekly pattern. One series in fifty has a step."""
    rng, day = np.random.default_rng(0), np.arange(days)
    usual = rng.lognormal(5, 1, (count, 1)) * np.where(day % 7 < 2, 0.7, 1)
    stepped = (np.arange(count) % 50 == 0)[:, None] & (
        day >= rng.integers(30, days - 30, (count, 1))
    )
    orders = rng.poisson(usual * rng.gamma(100, 0.01, usual.shape) * np.where(stepped, 0.7, 1))
    dates = (np.datetime64("2025-01-01") + day).astype(str)
    keys = {"shop": np.arange(count).repeat(days), "day": np.tile(dates, count)}
    return pa.table(keys | {"orders": orders.ravel()}), orders


def finds_short_step(rng, find=ours_on_values, step=8):
    count = rng.integers(8, 12)
    at = rng.integers(3, count - 2)
    return find(50 + rng.normal(size=count) + step * (np.arange(count) >= at)) == [at]


def real_series(data):
    """Each one's name, periods and values, the periods in its season, and how many to forecast."""
    for name, season, ahead in ("debit-cards", 12, 12), ("births", 7, 14), ("pedestrians", 7, 14):
        rows = pd.read_csv(data / f"changes/{name}.csv")
        yield name, rows.iloc[:, 0].to_numpy(), rows.iloc[:, 1].to_numpy(float), season, ahead
    for name, values in marked_series(data).items():
        if len(values) >= 40:
            yield name, np.arange(len(values)), values, 1, 6


def our_forecast(periods, values, season, ahead):
    found = pc.changes({"t": periods, "v": values}, over="t", value="v", ahead=ahead, details=True)
    return np.array([found.forecast[name] for name in ("mean", "lower", "upper")])


def ets_forecast(periods, values, season, ahead):
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    trends = {}, {"trend": "add"}, {"trend": "add", "damped_trend": True}
    seasons = [{}, {"seasonal": "add", "seasonal_periods": season}][: 1 + (season > 1)]
    with warnings.catch_warnings(action="ignore"):
        fits = [
            ETSModel(pd.Series(values), **trend | seasonal).fit(disp=False)
            for trend, seasonal in product(trends, seasons)
        ]
        best = min(fits, key=lambda fit: fit.aicc)
        found = best.get_prediction(len(values), len(values) + ahead - 1).summary_frame()
    return found[["mean", "pi_lower", "pi_upper"]].to_numpy().T


def forecast_scores(forecast, periods, values, season, ahead):
    """The share of later values that the 95% intervals cover, and the mean absolute error."""
    scores = []
    for origin in np.linspace(len(values) // 2, len(values) - ahead, 8).astype(int):
        mean, lower, upper = forecast(periods[:origin], values[:origin], season, ahead)
        later = values[origin : origin + ahead]
        scores.append([(lower <= later) & (later <= upper), np.abs(later - mean)])
    return np.mean(scores, axis=(0, 2))


def healthy_shop(rng):
    """Fifteen months of growth, weekends and holidays, with noise well beyond sampling."""
    days = pd.date_range("2024-10-01", "2026-01-01")
    is_holiday = pd.Series(days.date).isin(
        holidays.country_holidays("US", years=[2024, 2025, 2026])
    )
    visits = 4000 * 1.0005 ** np.arange(len(days)) * np.where(days.day_of_week < 5, 1, 0.6)
    visits *= np.where(is_holiday, rng.uniform(0.3, 0.5, len(days)), 1)
    visits = rng.poisson(visits * rng.lognormal(0, 0.05, len(days)))
    rate = 0.05 * np.where(is_holiday, 0.8, 1) * rng.lognormal(0, 0.04, len(days))
    return pd.DataFrame({"day": days, "n": visits, "k": rng.binomial(visits, rate)})


SHOP_METRICS = {"rate": {"successes": "k", "trials": "n"}, "count": {"events": "k"}}
CRASHES = (0, 1), (0.4, 1), (0.1, 0.1)
"""The shares of the orders and of the visits that are left."""


def fails_in_the_morning(shop, today, metric, rng, crash=(1, 1)):
    """The check, on the file as it stands with a part of today. The crash was yesterday."""
    rows, share = shop[: today + 1].copy(), rng.uniform(0.05, 0.6)
    orders, others = rng.binomial([rows.k[today], rows.n[today] - rows.k[today]], share)
    rows.loc[today, ["k", "n"]] = orders, orders + others
    rows.loc[today - 1, ["k", "n"]] = (rows.loc[today - 1, ["k", "n"]] * list(crash)).astype(int)
    now = rows.day[today] + pd.Timedelta(days=share)
    try:
        pc.changes(rows, over="day", check=True, as_of=now, holidays="US", **metric)
    except pc.UnusualPeriodError:
        return True
    return False


def simulated_rows(tools, runs):
    for kind in KINDS:
        row, rng = {"Series": kind}, np.random.default_rng(0)
        lengths = rng.choice([30, 90, 365], runs)
        steady, stepped = ([series(rng, kind, days, step) for days in lengths] for step in (0, 3))
        for name, find in tools.items():
            row[f"False alarms, {name}"] = f"{np.mean([bool(find(each)) for each in steady]):.1%}"
        for name, find in tools.items():
            pairs = zip(map(find, stepped), lengths, strict=True)
            dated = [any(abs(at - days // 3) <= 2 for at in found) for found, days in pairs]
            row[f"Dated, {name}"] = f"{np.mean(dated):.1%}"
        yield row


def short_rows(runs):
    rng = np.random.default_rng(0)
    steady = [bool(ours_on_values(rng.normal(size=rng.integers(8, 12)))) for _ in range(runs)]
    yield {
        "Periods": "8 to 11",
        "False alarms": f"{np.mean(steady):.1%}",
        "Step found, and alone": f"{np.mean([finds_short_step(rng) for _ in range(runs)]):.1%}",
    }


def marked_rows(data, has_ruptures):
    finders = {"pseudocount": ours_on_values, "Reporting nothing": lambda values: []}
    finders |= {"ruptures, penalty 3 log n": pelt_on_values} if has_ruptures else {}
    for name, find in finders.items():
        f1, cover, number = marked_scores(data, find)
        yield {
            "Marked series": name,
            "F1": f"{f1:.3f}",
            "Cover": f"{cover:.3f}",
            "Changes": f"{number:.1f}",
        }


def forecast_rows(data):
    def row(name, covered, peer_covered, log_ratio):
        return {
            "Forecasts of": name,
            "Covered": f"{covered:.1%}",
            "Covered, ETS": f"{peer_covered:.1%}",
            "Error over ETS's": f"{np.exp(log_ratio):.2f}",
        }

    found = []
    for name, *given in real_series(data):
        own, peer = (forecast_scores(each, *given) for each in (our_forecast, ets_forecast))
        found.append((own[0], peer[0], np.log(own[1] / peer[1])))
        yield row(name, *found[-1])
    yield row("All, with the errors' geometric mean", *np.mean(found, axis=0))


def replay_rows(seed=0):
    for name, metric in SHOP_METRICS.items():
        shop = healthy_shop(rng := np.random.default_rng(seed))
        fails = partial(fails_in_the_morning, shop, metric=metric, rng=rng)
        caught = [fails(today, crash=each) for today in shop.index[-365::18] for each in CRASHES]
        yield {
            "The check on a": name,
            "Alarms in a healthy year": sum(map(fails, shop.index[-365:])),
            "Crashes that fail at once": f"{sum(caught)} of {len(caught)}",
        }


def speed_rows(bench):
    flags = "--over", "day", "--by", "shop", "--events", "orders"
    for days in 90, 365:
        table, orders = many_series(days=days)
        parquet.write_table(table, bench.folder / "shops.parquet")
        cost = bench.command("changes", "shops.parquet", *flags)
        yield {"1,000 series of": f"{days} days"} | cost.cells()
    if bench.has("ruptures"):
        # Its time is in step with the number of series, so a fifth of them is timed.
        seconds = median_seconds(lambda: [pelt_on_values(1.0 * each) for each in orders[::5]], 1)
        yield race("1,000 series of 365 days", cost.seconds, "ruptures, Pelt", 5 * seconds)
        long = series(np.random.default_rng(0), "weekly", 10_000, 3)
        seconds = [median_seconds(partial(find, long), 3) for find in (ours, pelt)]
        yield race("10,000 periods", seconds[0], "ruptures, compiled PELT", seconds[1])


def run(bench, runs=80):
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    has_ruptures = bench.has("ruptures")
    yield from simulated_rows(
        {"pseudocount": ours} | ({"ruptures": pelt} if has_ruptures else {}), runs
    )
    yield from short_rows(2 * runs)
    yield from replay_rows()
    yield from speed_rows(bench)
    yield from marked_rows(bench.data, has_ruptures)
    if bench.has("statsmodels"):
        yield from forecast_rows(bench.data)
