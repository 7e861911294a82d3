"""Numbers that only tell rows apart are no feature, and measurements stay one."""

import numpy as np
import pytest

import pseudocount as pc

RNG = np.random.default_rng(0)
ROWS = 1000
STEPS = np.cumsum(RNG.integers(1, 20, ROWS))
LABELS = np.repeat(["stays", "leaves"], ROWS // 2)


def type_of(name, values):
    model = pc.TableClassifier("plain").fit({name: values, "x": np.arange(ROWS) % 7}, LABELS)
    return model.model_.column_types()[name][0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", STEPS),
        ("customer_id", 10**7 + 100 * STEPS),
        ("customerId", 10**12 + STEPS),
        ("account number", RNG.choice(10**9, ROWS, replace=False)),
        ("customer_id", np.append(STEPS[:-2], [STEPS[0], 10**5])),
        ("ref", STEPS),
    ],
)
@pytest.mark.filterwarnings("ignore:Column 'ref' was left out")
def test_numbers_with_gaps_are_an_identifier(name, values):
    assert type_of(name, values) == "identifier"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", RNG.lognormal(11, 0.5, ROWS).round()),
        ("price", RNG.choice(10**7, ROWS, replace=False)),
        ("amount_paid", RNG.choice(10**9, ROWS, replace=False)),
        ("shop_id", RNG.integers(40, size=ROWS)),
        ("shop_id", 10**6 + RNG.integers(40, size=ROWS)),
        ("shop_id", RNG.choice(RNG.integers(10**6, 10**7, 30), ROWS)),
        ("dose", 5 * np.arange(ROWS)),
        ("mach_number", RNG.random(ROWS)),
    ],
)
def test_amounts_and_repeated_codes_are_not(name, values):
    assert type_of(name, values) == "numeric"


def test_a_file_sorted_by_label_claims_nothing_from_its_identifier():
    model = pc.train({"customer_id": STEPS, "x": RNG.normal(size=ROWS), "label": LABELS})
    assert model.leave_one_out_.accuracy < 0.6
