"""Laws that every registered metric obeys. A new one needs only its entry in `EXAMPLES`."""

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc
from pseudocount.io.frames import frame_batch
from pseudocount.metrics.grouped import METRIC
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.registry import METRICS, estimand_of

# From a generator and each row's true level, to columns that are named after their roles.
EXAMPLES = {
    "successes": lambda rng, p: {"successes": rng.binomial(5, p), "trials": 5 + 0 * p},
    "outcome": lambda rng, p: {"outcome": rng.binomial(1, p)},
    "events": lambda rng, p: {"events": rng.poisson(3 * p), "exposure": 3 + 0 * p},
    "category": lambda rng, p: {"category": np.where(rng.random(len(p)) < p, "x", "y")},
    "value": lambda rng, p: {"value": rng.normal(p, 0.5)},
    "mean": lambda rng, p: {
        "mean": rng.normal(p, 0.25),
        "sd": 0.5 * np.sqrt(rng.chisquare(3, len(p)) / 3),
        "count": 4 + 0 * p,
    },
}

ELSEWHERE = {"se", "duration"}
"""Studies are for `rates` alone, and lifetimes have no stats that add. Each has its own tests."""

pytestmark = pytest.mark.parametrize("role", [role for role in METRICS if role not in ELSEWHERE])


def example(role, seed=0, rows=600, levels=(0.3, 0.3)):
    columns = EXAMPLES[role](np.random.default_rng(seed), np.resize(levels, rows))
    return pd.DataFrame({"arm": np.resize(["a", "b"], rows), **columns}), {n: n for n in columns}


def added_up(roles, *frames):
    grouping = Grouping(estimand_of(roles), ("arm",))
    return grouping.add_up(frame_batch(frame, grouping.wanted) for frame in frames)


def compared(frame, roles):
    found = pc.compare(frame, by="arm", details=True, **roles)
    table = found.table
    return found, table[table.category == "x"] if "category" in table else table


def test_streaming_and_merging_equal_one_pass(role):
    frame, roles = example(role)
    once, parts = added_up(roles, frame), [frame[:7], frame[7:300], frame[300:]]
    merged = sum((added_up(roles, part) for part in parts), added_up(roles))
    metric = estimand_of(roles)
    for found in added_up(roles, *parts), merged:
        assert (found.keys, found.rows) == (once.keys, once.rows)
        for name, values in metric.totals(once.stats[METRIC]).items():
            np.testing.assert_allclose(metric.totals(found.stats[METRIC])[name], values, 1e-12)


def test_the_order_of_rows_changes_no_answer(role):
    frame, roles = example(role)
    shuffled = pd.concat([frame[:2], frame[2:].sample(frac=1, random_state=0)])
    pd.testing.assert_frame_equal(
        *(compared(each, roles)[1].reset_index(drop=True) for each in (frame, shuffled))
    )


@pytest.mark.slow
def test_a_row_that_lacks_a_cell_is_left_out_and_counted(role):
    frame, roles = example(role)
    for name in frame:
        holed = frame.astype(object)
        holed.loc[10:12, name] = None
        found, expected = compared(holed, roles)[0], compared(frame.drop(range(10, 13)), roles)[0]
        assert (found.rows, found.rows_left_out) == (597, 3)
        pd.testing.assert_frame_equal(found.table, expected.table)


@pytest.mark.long
def test_intervals_cover_the_truth(role):
    tables = pd.concat(compared(*example(role, seed))[1] for seed in range(40))
    assert 0.87 < np.mean((tables.lower < 0.3) & (tables.upper > 0.3)) < 1


@pytest.mark.long
def test_the_evidence_tells_alike_from_unlike(role):
    def typical(level):
        tests = (example(role, seed, 4000, (0.3, level)) for seed in range(5))
        return np.median([compared(*each)[0].log_bayes_factor_same for each in tests])

    assert typical(0.45) < -5 < 0 < typical(0.3)
