"""False alarms and dating in `changes`, on simulated daily series, beside ruptures."""

import warnings

import numpy as np

import pseudocount as pc
from benchmarks.measure import best_seconds, race

KINDS = (
    "binomial",
    "overdispersed",
    "weekly",
    "outlier",
    "growing",
    "wandering",
    "rare events",
    "means",
)


def series(rng, kind, days, step=0):
    """Keywords for `changes`. From a third of the way on, the level is `step` SDs higher."""
    day, later = np.arange(days), np.arange(days) >= days // 3
    frame = {"day": (np.datetime64("2025-01-01") + day).astype(str)}
    if kind == "rare events":
        return {"frame": frame | {"k": rng.poisson(0.7 + step * later)}, "events": "k"}
    if kind == "means":
        values = 100 + rng.standard_t(5, days) + step * later * (5 / 3) ** 0.5
        return {"frame": frame | {"k": values}, "value": "k"}
    trials = rng.poisson(
        2000 * (np.geomspace(0.2, 5, days) if kind == "growing" else np.ones(days))
    )
    sd, noise = 0.005 * (kind != "binomial"), rng.normal(size=days)
    for at in day[1:] if kind == "wandering" else ():
        noise[at] = 0.5 * noise[at - 1] + 0.75**0.5 * noise[at]
    rate = 0.05 + sd * noise + step * later * np.sqrt(sd**2 + 0.0475 / trials[days // 3])
    if kind == "weekly":
        rate, trials = rate * np.where(day % 7 < 2, 0.6, 1), trials // (1 + (day % 7 < 2))
    if kind == "outlier":
        rate[rng.integers(days)] *= rng.choice([0, 1.6, 2, 5])
    frame |= {"k": rng.binomial(trials, rate.clip(0, 1)), "n": trials}
    return {"frame": frame, "successes": "k", "trials": "n"}


def ours(given):
    days = given["frame"]["day"].tolist()
    return [days.index(period) for period in pc.changes(**given, over="day")["period"]]


def pelt(given):
    """With the BIC's penalty, and the noise from successive differences."""
    import ruptures

    values = given["frame"]["k"] / given["frame"].get("n", 1)
    penalty = np.mean(np.diff(values) ** 2) * np.log(len(values))
    return ruptures.KernelCPD("linear", min_size=2).fit(values).predict(pen=penalty)[:-1]


def run(bench, runs=200):
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    tools = {"pseudocount": ours} | ({"ruptures": pelt} if bench.has("ruptures") else {})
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
    long = series(rng, "weekly", 10_000, 3)
    if "ruptures" in tools:
        seconds = [best_seconds(lambda find=find: find(long), 3) for find in tools.values()]
        yield race("10,000 periods", seconds[0], "ruptures, compiled PELT", seconds[1])
