"""Regression on a million outcomes: `curve` beside statsmodels, and a fair league table."""

import numpy as np
import pyarrow as pa
from scipy.special import expit

import pseudocount as pc
from benchmarks.measure import duration, median_seconds, race, seconds_side_by_side

ROWS, COLUMNS, GROUPS = 1_000_000, 10, 10_000


def run(bench):
    x, table = made_up()
    names = table.column_names[:COLUMNS]
    if bench.has("statsmodels"):
        import statsmodels.api as sm

        design, won = sm.add_constant(x.T), table["won"].to_numpy()
        ours, *theirs = seconds_side_by_side(
            lambda: pc.curve(table, x=names, outcome="won"),
            lambda: sm.GLM(won, design, sm.families.Binomial()).fit(),
            lambda: sm.Logit(won, design).fit(disp=False),
            repeats=3,
        )
        for peer, seconds in zip(["GLM", "Logit"], theirs, strict=True):
            task = "Every subset of ten columns, on a million rows"
            yield race(task, ours, f"One fit of statsmodels' {peer}", seconds)
    seconds = median_seconds(
        lambda: pc.rates(table, by="group", outcome="won", adjust=names[:3]), repeats=3
    )
    yield {"Task": "10,000 groups, adjusted for three columns", "Time": duration(seconds)}


def made_up():
    """Five of the columns matter, and the groups' cases differ in the first."""
    rng = np.random.default_rng(0)
    group, x = rng.integers(GROUPS, size=ROWS), rng.normal(size=(COLUMNS, ROWS))
    x[0] += rng.normal(0, 0.5, GROUPS)[group]
    linked = -1.5 + 0.8 / 3 ** np.arange(5) @ x[:5] + rng.normal(0, 0.3, GROUPS)[group]
    columns = {f"x{at}": each for at, each in enumerate(x)}
    return x, pa.table(columns | {"group": group, "won": rng.binomial(1, expit(linked))})
