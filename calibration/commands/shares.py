"""Shares of categories: false calls in placebo splits, power beside Wilcoxon's test, and polls."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import pseudocount as pc
from calibration.claims import Tally, at_least, at_most, equal_to
from calibration.scenarios import Scenario

CALLED = at_most("Any category is called")
STRONG = at_most("The evidence for a difference is strong")
FOUND = at_least("A planted shift is found, against Wilcoxon's test")
COVERED = at_least("A planted lift's interval holds the truth", within=0.02)
SHARE_COVERED = at_least("A common share's interval holds the truth", within=0.05)
FIRST = equal_to("The leader is truly first", within=0.01)
MARGIN_COVERED = equal_to("The margin's interval holds the truth", within=0.01)

TAXA = 100
PLANTED = np.arange(4, 64, 6)


def lognormal(rng, means, absent=0.0):
    """Each taxon blooms by its own amount, some of them together, and may be absent altogether."""
    sds = np.resize([1.0, 1.5, 2.0, 0.7], means.shape[1])
    together = rng.normal(size=(len(means), 3)) @ np.resize([0.3, -0.3, 0.2, 0], (3, len(sds)))
    noise = sds * (0.9 * rng.normal(size=means.shape) + together)
    return means * np.exp(noise - sds**2 / 2) * (rng.random(means.shape) >= absent)


def dirichlet(rng, means):
    return rng.standard_gamma(50 * means)


def samples(rng, abundances, sizes, fold=1.0, depth_sd=0.7, deeper=1.0):
    """A feature table, its sheet, and each group's mean abundances. The last group is shifted."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    means = np.tile(np.arange(2.0, TAXA + 2) ** -1.5, (len(sizes), 1))
    means[-1, PLANTED] *= fold ** np.resize([1.0, -1.0], len(PLANTED))
    means /= means.sum(axis=1, keepdims=True)
    shares = abundances(rng, means[group]) + 1e-300
    depths = rng.lognormal(8.5, depth_sd, len(group)) * np.where(group, deeper, 1)
    counts = rng.multinomial(depths.astype(int) + 1, shares / shares.sum(axis=1, keepdims=True))
    names = [f"s{at}" for at in range(len(group))]
    table = pd.DataFrame(counts.T, [f"t{at}" for at in range(TAXA)], names)
    return table, pd.DataFrame({"sample": names, "group": [f"g{at}" for at in group]}), means


def twice_each(rng, people=60):
    """Each person gives two samples that are nearly alike, and no flag names the people."""
    table, sheet, _ = samples(rng, lognormal, (people // 2, people // 2))
    again = pd.DataFrame(rng.poisson(table), table.index, table.columns + "b")
    sheet["person"] = "p" + sheet["sample"]
    sheet = pd.concat([sheet, sheet.assign(sample=again.columns)])
    return table.join(again), sheet, None


def placebo(data, rng) -> Iterator[Tally]:
    table, sheet, _ = data(rng)
    found = pc.compare(table, samples=sheet, by="group", details=True)
    yield CALLED.observe(stated=0.05, happened=found.table.decision.isin(["higher", "lower"]).any())
    yield STRONG.observe(stated=0.05, happened=found.bayes_factor_same < 0.1)


def planted(data, rng) -> Iterator[Tally]:
    """What is stated for a shift is whether Wilcoxon's test finds it, with the same correction."""
    table, sheet, means = data(rng)
    found = pc.compare(table, samples=sheet, by="group")
    shares, shifted = (table / table.sum()).to_numpy(), (sheet.group == "g1").to_numpy()
    seen = shares.any(axis=1)
    p_values = np.ones(TAXA)
    tests = stats.mannwhitneyu(shares[seen][:, shifted], shares[seen][:, ~shifted], axis=1)
    p_values[seen] = stats.false_discovery_control(tests.pvalue)
    rows, lifts = found.iloc[TAXA + PLANTED], (means[1] / means[0] - 1)[PLANTED]
    is_right = rows.decision == np.where(lifts > 0, "higher", "lower")
    yield FOUND.observe(stated=p_values[PLANTED] < 0.05, happened=is_right)
    if data.keywords["abundances"] is dirichlet:  # whose mean shares are known
        is_held = (rows.lift_lower < lifts) & (lifts < rows.lift_upper)
        yield COVERED.observe(stated=0.95, happened=is_held)
        common, truth = found[:10], means[0, :10]
        is_held = (common.lower < truth) & (truth < common.upper)
        yield SHARE_COVERED.observe(stated=0.95, happened=is_held)


def close_race(rng):
    shares = special.softmax(rng.normal(0, 0.6, 4))
    return shares, rng.multinomial(120, shares)


def poll(data, rng) -> Iterator[Tally]:
    shares, counts = data(rng)
    found = pc.rates([f"{at}={count}" for at, count in enumerate(counts)], details=True)
    (first, second), lead = map(int, found.table["group"].to_pylist()[:2]), found.lead
    yield FIRST.observe(stated=lead["probability"], happened=shares.argmax() == first)
    is_held = lead["lower"] < shares[first] - shares[second] < lead["upper"]
    yield MARGIN_COVERED.observe(stated=0.95, happened=is_held)


def _of(abundances, *sizes, **options):
    return partial(samples, abundances=abundances, sizes=sizes, **options)


patchy = partial(lognormal, absent=0.7)

SCENARIOS = [
    Scenario("Poll", poll, close_race, 400),
    Scenario("Placebo", placebo, _of(lognormal, 20, 20), 200),
    Scenario("Placebo: three samples a group", placebo, _of(lognormal, 3, 3), 200),
    Scenario("Placebo: three Dirichlet samples", placebo, _of(dirichlet, 3, 3), 200),
    Scenario("Placebo: 8 against 80, mostly absent", placebo, _of(patchy, 80, 8), 200),
    Scenario(
        "Placebo: four a group, often absent",
        placebo,
        _of(partial(lognormal, absent=0.5), 4, 4),
        200,
    ),
    Scenario("Placebo: four groups", placebo, _of(dirichlet, 8, 8, 8, 8), 200),
    Scenario("Placebo: very uneven depths", placebo, _of(lognormal, 20, 20, depth_sd=2), 200),
    Scenario(
        "Placebo: one group 10 times as deep", placebo, _of(lognormal, 40, 40, deeper=10), 200
    ),
    Scenario("Placebo: two samples a person", placebo, twice_each, 200),
    Scenario("Shift: lognormal", planted, _of(lognormal, 25, 25, fold=3), 100),
    Scenario("Shift: lognormal, 8 a group", planted, _of(lognormal, 8, 8, fold=8), 100),
    Scenario("Shift: lognormal, 150 a group", planted, _of(lognormal, 150, 150, fold=1.6), 100),
    Scenario("Shift: Dirichlet", planted, _of(dirichlet, 25, 25, fold=3), 100),
    Scenario("Shift: mostly absent", planted, _of(patchy, 100, 100, fold=8), 100),
    Scenario("Shift: uneven depths", planted, _of(lognormal, 25, 25, fold=3, depth_sd=2), 100),
]
