"""`compare` on 5,000 taxa in 500 samples, from files."""

import sys

import numpy as np
import pandas as pd

from benchmarks.measure import PSEUDOCOUNT

_WILCOXON = """
import pandas as pd
from scipy import stats
table, sheet = pd.read_csv("taxa.csv", index_col=0), pd.read_csv("sheet.csv")
shares = table / table.sum()
groups = (shares[rows["sample"]] for _, rows in sheet.groupby("group"))
print(*stats.false_discovery_control(stats.mannwhitneyu(*groups, axis=1).pvalue), sep="\\n")
"""


def run(bench):
    _write_community(bench.folder)
    flags = "--samples", "sheet.csv", "--by", "group", "--format", "csv"
    ours, theirs = bench.side_by_side(
        [*PSEUDOCOUNT, "compare", "taxa.csv", *flags], [sys.executable, "-P", "-c", _WILCOXON]
    )
    for name, cost in {"pseudocount": ours, "Wilcoxon's test in SciPy": theirs}.items():
        yield {"5,000 taxa in 500 samples": name} | cost.cells()


def _write_community(folder, taxa=5000, samples=500):
    """Made-up reads: lognormal abundances, and one taxon in 50 twice as common in one group."""
    rng, group = np.random.default_rng(0), np.arange(samples) % 2
    shares = rng.lognormal(0, 1.5, (samples, taxa)) / np.arange(1, taxa + 1)
    shares[group == 1, 10::50] *= 2
    depths = rng.lognormal(10.5, 0.7, samples).astype(int)
    counts = rng.multinomial(depths, shares / shares.sum(axis=1, keepdims=True))
    names = [f"s{at}" for at in range(samples)]
    table = pd.DataFrame(counts.T, [f"taxon{at}" for at in range(taxa)], names)
    table.to_csv(folder / "taxa.csv", index_label="taxon")
    pd.DataFrame({"sample": names, "group": group}).to_csv(folder / "sheet.csv", index=False)
