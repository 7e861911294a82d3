"""Whether `compare` and `plan` are right as often as they say, in simulation and on Upworthy."""

import warnings

import numpy as np
import pandas as pd

import pseudocount as pc
from benchmarks import simulations

TESTS = 2000


def answers(simulate, tests, seed=0, **truth):
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pc.PseudocountWarning)
        for _ in range(tests):
            rows, options = simulate(rng, **truth)
            yield pc.compare(rows, by="arm", details=True, **options)


def misses(simulate, tests, lift=0, **truth):
    """How often the lift's interval lies wholly below the truth, and wholly above."""
    arms = [each.table.to_pylist()[1] for each in answers(simulate, tests, lift=lift, **truth)]
    below = np.mean([arm["relative_lift_upper"] < lift for arm in arms])
    return below, np.mean([arm["relative_lift_lower"] > lift for arm in arms])


def ever_decided(simulate, tests, **truth):
    traces = (each.trace["decision"].to_pylist() for each in answers(simulate, tests, **truth))
    return np.mean([set(decisions) != {"undecided"} for decisions in traces])


def planned_power(tests, monitored=False):
    needs = pc.plan(baseline="5%", lift="5%")
    users = needs.monitored_users_per_arm if monitored else needs.users_per_arm

    def simulate(rng):
        rows, options = simulations.daily_conversions(rng, 0.05, days=1, users=users)
        return rows, options | {"over": "day" if monitored else None}

    decisions = [each.table["decision"][1].as_py() for each in answers(simulate, tests)]
    return users, np.mean(np.equal(decisions, "better"))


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
    for name, simulate in simulations.ROUGH.items():
        cells = [*misses(simulate, TESTS), *misses(simulate, TESTS, lift=0.2)]
        headings = "A/A: too low", "A/A: too high", "20% lift: too low", "20% lift: too high"
        yield {"Data": name} | {h: f"{cell:.1%}" for h, cell in zip(headings, cells, strict=True)}
    for lift in 0, 0.1:
        share = ever_decided(simulations.daily_conversions, TESTS, lift=lift)
        yield {"True lift": f"{lift:.0%}", "Ever decided in 28 looks": f"{share:.1%}"}
    for monitored in False, True:
        users, power = planned_power(TESTS, monitored)
        looks = "Any" if monitored else "One"
        yield {"Looks": looks, "Users an arm planned": f"{users:,}", "Power": f"{power:.1%}"}
    count, *lifts = winners(bench.data)
    headings = "Claimed", "Shrunk", "Second half"
    yield {"Upworthy winners": count} | {
        h: f"{x:.1%}" for h, x in zip(headings, lifts, strict=True)
    }
