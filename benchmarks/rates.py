"""`rates` on a million groups, file to file, beside a pandas and SciPy script.

The script is vectorised, and the two answers must match.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import PSEUDOCOUNT


def run(bench):
    _write_items(bench.folder / "items.csv")
    flags = "--by", "item", "--successes", "clicks", "--trials", "views", "--format", "csv"
    script = Path(__file__).with_name("rates_script.py")
    ours, theirs = bench.side_by_side(
        [*PSEUDOCOUNT, "rates", "items.csv", *flags], [sys.executable, "-P", script, "items.csv"]
    )
    found, expected = (
        pd.read_csv(bench.folder / name, index_col="group")[["mean", "lower", "upper"]]
        for name in ("output-0", "output-1")
    )
    pd.testing.assert_frame_equal(found, expected, check_like=True, atol=1e-4)
    for name, cost in {"pseudocount": ours, "pandas and SciPy": theirs}.items():
        yield {"A million groups": name} | cost.cells()


def _write_items(path, groups=1_000_000):
    """Made-up items: most have tens of views, and a few have hundreds of thousands."""
    rng = np.random.default_rng(0)
    views = np.ceil(rng.lognormal(4, 1.5, groups)).astype(int)
    clicks = rng.binomial(views, rng.beta(4, 36, groups))
    items = [f"item-{number:07d}" for number in rng.permutation(groups)]
    pd.DataFrame({"item": items, "clicks": clicks, "views": views}).to_csv(path, index=False)
