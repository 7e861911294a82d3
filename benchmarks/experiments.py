"""The speed of `compare`, and its answers on Hillstrom, beside tea-tasting.

The five metrics are two outcomes, events, a mean and a ratio, in a Parquet file.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import pseudocount as pc
from benchmarks.measure import duration, median_seconds

_PEER = """
import polars, tea_tasting as tt
metrics = {name: tt.Mean(name) for name in ("bought", "returned", "sessions", "spend")}
experiment = tt.Experiment(metrics | {"basket": tt.RatioOfMeans("spend", "orders")}, variant="arm")
print(experiment.analyze(polars.scan_parquet("users.parquet")))
"""
_FLAGS = (
    "--by arm --outcome bought --outcome returned --events sessions "
    "--value spend --per= --value spend --per orders"
)


def users(rng, rows):
    orders = rng.poisson(0.05, rows)
    return pd.DataFrame(
        {
            "arm": pd.Categorical.from_codes(rng.integers(2, size=rows), ["a", "b"]).astype(str),
            "bought": (orders > 0).astype(int),
            "returned": rng.binomial(1, 0.4, rows),
            "sessions": rng.negative_binomial(1, 0.2, rows),
            "orders": orders,
            "spend": orders * rng.lognormal(3, 1, rows),
        }
    )


def unnamed_columns(rng, rows):
    """What `compare` searches for a unit and for dates."""
    days = pd.date_range("2026-01-05", periods=28).to_numpy()
    return {
        "user_id": rng.permutation(rows),
        "date": days[np.sort(rng.integers(28, size=rows))],
        "country": pd.Categorical.from_codes(rng.integers(4, size=rows), ["DE", "FR", "UK", "US"]),
    }


def hillstrom(data, adjust):
    """Our lifts of the men's e-mail and tea-tasting's, each with its interval."""
    import tea_tasting as tt

    rows = pd.read_csv(data / "experiments/hillstrom.csv.gz").query("segment != 'Womens E-Mail'")
    # As secondary metrics, two of them leave the intervals at 95% for each, as the peer's are.
    columns = {"outcome": ["visit", "conversion"], "value": "spend", "adjust": adjust}
    columns["secondary"] = ["conversion", "spend"]
    ours = pc.compare(rows, by="segment", control="No E-Mail", **columns).dropna(subset="decision")
    metrics = {name: tt.Mean(name, adjust) for name in ours.metric}
    theirs = tt.Experiment(metrics, variant="segment").analyze(rows, control="No E-Mail")
    for row in ours.itertuples():
        peer = theirs[row.metric]
        yield (
            row.metric,
            (row.relative_lift, row.relative_lift_lower, row.relative_lift_upper),
            (peer.rel_effect_size, peer.rel_effect_size_ci_lower, peer.rel_effect_size_ci_upper),
        )


def run(bench):
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    rng, columns = np.random.default_rng(0), {"by": "arm", "successes": "k", "trials": "n"}
    for task, arms, segments in ("2 arms", 2, 1), ("100 arms", 100, 1), ("5,000 segments", 2, 5000):
        segment, arm = np.divmod(np.arange(arms * segments), arms)
        counts = {"k": rng.binomial(5000, 0.05, len(arm)), "n": 5000}
        rows = pd.DataFrame({"arm": arm, "segment": segment, **counts})
        options = columns | {"within": "segment" if segments > 1 else None}
        seconds = median_seconds(lambda rows=rows, options=options: pc.compare(rows, **options))
        yield {"In Python": task, "Time": duration(seconds)}
    users(rng, 10_000_000).to_parquet(bench.folder / "users.parquet")
    task = "Five metrics on ten million rows"
    cost = bench.command("compare", "users.parquet", *_FLAGS.split(), repeats=3)
    yield {task: "pseudocount"} | cost.cells()
    table = users(rng, 10_000_000).assign(**unnamed_columns(rng, 10_000_000))
    table.to_parquet(bench.folder / "wide.parquet")
    del table
    for name, flags in ("Reading the design", []), ("--independent", ["--independent"]):
        cost = bench.command("compare", "wide.parquet", *_FLAGS.split(), *flags, repeats=3)
        yield {"The same, beside an identifier, a date and a country": name} | cost.cells()
    if bench.has("tea_tasting") and bench.has("polars"):
        cost = bench.process(sys.executable, "-c", _PEER, repeats=3)
        yield {task: "tea-tasting on Polars"} | cost.cells()
        for adjust in None, "history":
            for metric, *lifts in hillstrom(bench.data, adjust):
                ours, theirs = ("{:+.1%} ({:+.1%} to {:+.1%})".format(*each) for each in lifts)
                names = {"Hillstrom, men's e-mail": metric, "Adjusted for": adjust or "-"}
                yield names | {"pseudocount": ours, "tea-tasting": theirs}
