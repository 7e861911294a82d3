"""Empirical Bayes as an analyst would write it: vectorised, and started from the moments."""

import sys

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

table = pd.read_csv(sys.argv[1]).groupby("item", sort=False).sum().rename_axis("group")
k, n = table["clicks"].to_numpy(), table["views"].to_numpy()


def cost(logs):
    a, b = np.exp(logs)
    return float(special.betaln(a, b) - special.betaln(a + k, b + n - k).mean())


mean, var = np.mean(k / n), np.var(k / n)
start = np.log(np.array([mean, 1 - mean]) * (mean * (1 - mean) / var - 1))
a, b = np.exp(optimize.minimize(cost, start, method="L-BFGS-B", options={"ftol": 1e-12}).x)
table["raw"] = k / n
table["mean"] = (a + k) / (a + b + n)
table["lower"], table["upper"] = stats.beta.interval(0.95, a + k, b + n - k)
table["shrinkage"] = (a + b) / (a + b + n)
table["rank"] = table["mean"].rank(method="min", ascending=False).astype(int)
table.sort_values("rank").to_csv(sys.stdout)
