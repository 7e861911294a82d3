from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run
from scipy import special, stats

import pseudocount as pc
from benchmarks.changes import ours, series
from pseudocount.changepoints import partitions

HITS, SIZES = (
    np.array([3, 5, 2, 4, 9, 12, 8, 11, 5, 4]),
    np.array([30, 41, 25, 33, 30, 40, 28, 35, 31, 36]),
)


def segment(kind, prior, k, n):
    """Its log evidence and its posterior mean."""
    first, second = list(prior.values())[2:]
    if kind == "successes":
        model = pc.BinomialModel(pc.Beta(first, second)).update(successes=k, trials=n)
    elif kind == "events":
        model = pc.PoissonModel(pc.Gamma(first, second)).update(events=k, exposure=n)
    else:
        joint = stats.multivariate_normal(first + 0 * n, second**2 + np.diag(400 / n))
        return joint.logpdf(k), (first / second**2 + k @ n / 400) / (second**-2 + n.sum() / 400)
    return model.log_evidence(), model.posterior.mean()


@pytest.mark.parametrize("kind", ["successes", "events", "mean"])
def test_the_sum_equals_enumeration(kind):
    other = {"successes": {"trials": "n"}, "events": {"exposure": "n"}}.get(
        kind, {"count": "n", "sd": "s"}
    )
    frame = {"t": range(10), "k": HITS, "n": SIZES, "s": [20] * 10}
    found = pc.changes(frame, over="t", **{kind: "k"}, **other, independent=True, details=True)
    ways = [(0, *cuts, 10) for count in range(5) for cuts in combinations(range(1, 10), count)]
    ways = [way for way in ways if min(np.diff(way)) >= 2]
    odds = np.minimum(np.array(list(partitions.EXPECTED)) / 10, 0.25)
    prior = odds ** np.array([[len(way) - 2] for way in ways])
    prior = prior / prior.sum(axis=0) @ list(partitions.EXPECTED.values())
    parts = [
        np.array([segment(kind, found.prior, HITS[a:b], SIZES[a:b]) for a, b in pairwise(w)])
        for w in ways
    ]
    shares = special.softmax(np.log(prior) + [each[:, 0].sum() for each in parts])
    cut = [[t in way[1:] for t in range(10)] for way in ways]
    levels = [np.repeat(each[:, 1], np.diff(way)) for each, way in zip(parts, ways, strict=True)]
    assert found.prob_no_change == pytest.approx(shares[0], rel=1e-10)
    np.testing.assert_allclose(found.periods["prob_change"], shares @ cut, atol=1e-11)
    np.testing.assert_allclose(found.periods["mean"], shares @ levels, rtol=1e-10)


@pytest.mark.parametrize("kind", ["overdispersed", "weekly", "outlier", "means"])
def test_steady_series_are_left_alone_and_steps_are_dated(kind):
    rng = np.random.default_rng(1)
    assert sum(bool(ours(series(rng, kind, 60))) for _ in range(40)) <= 3
    steps = [ours(series(rng, kind, 60, step=3)) for _ in range(20)]
    assert sum(len(found) == 1 and abs(found[0] - 20) <= 2 for found in steps) >= 17


def test_the_band_and_the_dates_interval_cover():
    rng, dated, inside = np.random.default_rng(2), [], []
    for _ in range(60):
        level = 1.5 * (np.arange(60) >= (at := rng.integers(15, 45)))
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
    assert (found["patterns"], found["outliers"]) == (["weekly"], ["Wed 12/03/2025"])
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


def test_limits():
    with pytest.raises(pc.InputError, match="use compare"):
        pc.changes({"t": [1, 2], "k": [1, 9]}, over="t", events="k")
    with pytest.raises(pc.InputError, match="limit is 100,000"):
        pc.changes({"t": range(100_001), "k": [1] * 100_001}, over="t", events="k")
