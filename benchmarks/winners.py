"""Whether shrinking lifts removes the winner's curse, on Upworthy's tests of headlines.

The traffic is split in half at random, and a winner is a headline B with z > 1.96 against A in the
first half. Lifts are ratios of summed clicks.
"""

import numpy as np
import pandas as pd

import pseudocount as pc


def winners(data, seed=0):
    """The mean lift of the first half's winners: claimed, shrunk, and in the second half."""
    tests = pd.read_csv(data / "experiments/upworthy.csv").query("headline in ['A', 'B']")
    rng, shown = np.random.default_rng(seed), tests.impressions // 2
    clicked = rng.hypergeometric(tests.clicks, tests.impressions - tests.clicks, shown)
    first = tests.assign(clicks=clicked, impressions=shown)
    second = tests.assign(clicks=tests.clicks - clicked, impressions=tests.impressions - shown)
    columns = {"by": "headline", "successes": "clicks", "trials": "impressions", "control": "A"}
    lifts = pc.compare(first, within="test", table="segments", **columns).set_index("segment")
    one, two = (half.pivot(index="test", columns="headline").dropna() for half in (first, second))
    rate = one.clicks / one.impressions
    z = (rate.B - rate.A) / np.sqrt((rate * (1 - rate) / one.impressions).sum(axis=1))
    won = z.index[z > 1.96]

    def pooled(half):
        half = half.loc[won]
        expected = half.clicks.A / half.impressions.A * half.impressions.B
        return half.clicks.B.sum() / expected.sum() - 1

    # A ratio of sums counts each test by its clicks, so the shrunk lifts are weighted to match.
    shrunk = 1 + lifts.relative_lift[won]
    shares = one.clicks.loc[won].sum(axis=1) / (1 + shrunk)
    return len(won), pooled(one), np.average(shrunk, weights=shares) - 1, pooled(two)


def run(bench):
    count, *lifts = winners(bench.data)
    headings = "Claimed", "Shrunk", "Second half"
    yield {"Upworthy winners": count} | {
        h: f"{x:.1%}" for h, x in zip(headings, lifts, strict=True)
    }
