"""`rates` on a million groups, file to file, beside a pandas and SciPy script that does the same.

Run this file to print the figures. It also serves as the script, in a process of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def million_groups(workdir: Path, groups: int = 1_000_000) -> dict[str, float]:
    """Seconds and peak megabytes of each, and the largest gap between their answers."""
    source, ours, theirs = (workdir / f"{name}.csv" for name in ("items", "ours", "script"))
    # A child's peak memory starts at its parent's, so this process never holds the data first.
    subprocess.run([sys.executable, __file__, "make", source, str(groups)], check=True)
    flags = ["--by", "item", "--successes", "clicks", "--trials", "views", "--format", "csv"]
    seconds, peak = _measure(["-m", "pseudocount", "rates", str(source), *flags], ours)
    script_seconds, script_peak = _measure([__file__, "script", str(source)], theirs)
    found, expected = (
        pd.read_csv(path, index_col="group")[["mean", "lower", "upper"]] for path in (ours, theirs)
    )
    return {
        "groups": groups,
        "seconds": seconds,
        "peak_mb": peak,
        "script_seconds": script_seconds,
        "script_peak_mb": script_peak,
        "speedup": script_seconds / seconds,
        "largest_gap": float((found - expected).abs().max(axis=None)),
    }


def make_items(path: str, groups: int) -> None:
    """Made-up items: most have tens of views, and a few have hundreds of thousands."""
    rng = np.random.default_rng(0)
    views = np.ceil(rng.lognormal(4, 1.5, groups)).astype(int)
    clicks = rng.binomial(views, rng.beta(4, 36, groups))
    items = [f"item-{number:07d}" for number in rng.permutation(groups)]
    pd.DataFrame({"item": items, "clicks": clicks, "views": views}).to_csv(path, index=False)


def script(path: str) -> None:
    """Empirical Bayes as an analyst would write it: vectorised, and started from the moments."""
    from scipy import optimize, special, stats

    table = pd.read_csv(path).groupby("item", sort=False).sum().rename_axis("group")
    k, n = table["clicks"].to_numpy(), table["views"].to_numpy()

    def cost(logs: np.ndarray) -> float:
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


def _measure(arguments: list[str], output: Path) -> tuple[float, float]:
    with output.open("wb") as stream:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], stdout=stream, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"This failed: python {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", path, groups]:
            make_items(path, int(groups))
        case ["script", path]:
            script(path)
        case _:
            with tempfile.TemporaryDirectory() as folder:
                print(json.dumps(million_groups(Path(folder)), indent=2))
