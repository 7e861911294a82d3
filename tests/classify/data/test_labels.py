"""An amount is no class, and numbered classes are no amount."""

import numpy as np
import pytest

import pseudocount as pc

RNG = np.random.default_rng(0)
ROWS = 600
AMOUNTS = RNG.lognormal(8, 1, ROWS)


def trained(labels):
    return pc.train({"x": np.arange(len(labels)) % 7, "label": labels}, model="plain")


@pytest.mark.parametrize(
    "labels",
    [
        np.append(AMOUNTS, AMOUNTS[0]).round(2),
        AMOUNTS.round().astype(int),
        np.where(RNG.random(ROWS) < 0.8, 0, AMOUNTS.round()),
        RNG.normal(20, 3, ROWS).round(1),
        [*(f"${each:,.2f}" for each in AMOUNTS), "unknown", "unknown"],
        RNG.random(12_000),
    ],
)
def test_an_amount_as_the_label_points_to_curve(labels):
    with pytest.raises(pc.InputError, match="To predict an amount, use `curve`"):
        trained(labels)


@pytest.mark.parametrize(
    "labels",
    [
        np.append(np.arange(77).repeat(2), 77),
        np.append(RNG.choice(RNG.integers(10**5, size=40), ROWS), 5),
        RNG.choice([f"{a}.{b}" for a in range(1, 6) for b in range(1, 6)], ROWS),
        RNG.integers(2, 11, ROWS) / 2,
    ],
)
def test_numbered_classes_are_classes(labels):
    assert len(trained(labels).classes_) == len(set(labels))
