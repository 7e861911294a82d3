"""The law that one more row, or a tiny nudge, moves an answer of `rates` only a little."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import pseudocount as pc
from pseudocount.distributions.gamma import Gamma
from pseudocount.ranking.amounts import InverseGamma
from pseudocount.ranking.blend import BlendedPosterior

GROUP = np.tile(np.arange(6), 8)
LEVEL = np.exp(0.3 * np.random.default_rng(0).normal(size=6))[GROUP]
NOISE = np.random.default_rng(1).normal(size=48)
FIRST = GROUP == 0

# Each gives columns, named as the keywords are, along a path from 0 to 1.
PATHS = {
    "dispersed trials": lambda t: {
        "successes": np.round(1e6 * LEVEL * np.exp(0.002 * t * NOISE)),
        "trials": np.full(48, 1e7),
    },
    "one rough group of events": lambda t: {
        "events": np.round(1e6 * LEVEL * np.exp(0.002 * NOISE * (1 + 12 * t * FIRST)))
    },
    "one noisy group of values": lambda t: {"value": LEVEL - 1 + NOISE * (1 + 12 * t * FIRST) / 3},
    "ever more skewed values": lambda t: {"value": LEVEL * np.exp((0.1 + 0.7 * t) * NOISE)},
    "a value that turns negative": lambda t: {
        "value": np.append(0.2 - 0.45 * t, (LEVEL * np.exp(0.8 * NOISE))[1:])
    },
    "summaries": lambda t: {
        "mean": LEVEL + NOISE / 20,
        "sd": LEVEL ** (2 * t) / 2,
        "count": np.full(48, 3),
    },
    "studies": lambda t: {"mean": LEVEL * t + NOISE, "se": np.full(48, 1.0)},
    "categories": lambda t: {
        "category": np.arange(48) // 24,
        "count": np.round(1e5 * np.exp(0.01 * t * NOISE)) * (np.arange(48) < 42) + 10,
    },
}


def answer(columns, rows=48):
    table = pa.table({"g": GROUP, **columns})[:rows]
    found = pc.rates(table, by="g", sort="input", **{name: name for name in columns})
    return np.array([found[name].to_numpy() for name in ("mean", "lower", "upper")])


def move(before, after):
    """The largest, in widths of the interval."""
    return np.max(np.abs(after - before) / (after[2] - after[1]))


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS.values(), ids=PATHS)
def test_a_tiny_nudge_moves_an_answer_little(path):
    """The largest step is halved again and again. A jump would stay as large."""
    points = {t: answer(path(t)) for t in np.linspace(0, 1, 9)}
    for _ in range(9):
        steps = pairwise(sorted(points))
        low, high = max(steps, key=lambda step: move(*map(points.get, step)))
        points = {
            t: points[t] if t in points else answer(path(t)) for t in np.linspace(low, high, 3)
        }
    assert max(move(points[low], each) for each in points.values()) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS.values(), ids=PATHS)
def test_one_more_ordinary_row_moves_an_answer_little(path):
    answers = [answer(path(0.5), rows) for rows in range(42, 49)]
    assert max(map(move, answers, answers[1:])) < 0.5


def test_a_blend_of_posteriors_holds_its_mass():
    gamma = Gamma(np.array([3.0, 9.0]), np.array([2.0, 2.0]))
    blend = BlendedPosterior([gamma, InverseGamma(gamma)], np.array([0.7, 0.3]))

    def below(x):
        return 0.7 * stats.gamma.cdf(x, [3, 9], scale=0.5) + 0.3 * stats.invgamma.cdf(
            x, [3, 9], 0, 2
        )

    assert below(np.array(blend.interval(0.9))) == pytest.approx(np.array([[0.05] * 2, [0.95] * 2]))
    assert np.diff(below(np.array(blend.hdi(0.9))), axis=0) == pytest.approx(0.9)
    draws = blend.sample(20_000, np.random.default_rng(0), np.arange(2))
    assert np.mean(draws < 1, axis=0) == pytest.approx(below(1), abs=0.015)
