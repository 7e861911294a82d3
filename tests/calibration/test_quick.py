"""The part of the audit that runs with the tests. It is small, and so sees only gross faults."""

import pytest

from calibration import commands
from calibration.scenarios import ANSWERED

EVERY_SCENARIO = [(each, name) for each in commands.names() for name in commands.scenarios(each)]


@pytest.mark.parametrize(("command", "name"), EVERY_SCENARIO)
@pytest.mark.long
def test_every_scenario_runs(command, name):
    scenario = commands.scenarios(command)[name]
    rows = scenario.rows(scenario.simulate([0]))
    assert [row for row in rows if row.estimate.claim != ANSWERED or row.cause]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name", "runs"),
    [
        ("compare", "Skewed values", 60),
        ("compare", "100 segments", 10),
        ("rates", "Uneven trials", 6),
        ("rates", "Star ratings", 6),
        ("rates", "Categories", 6),
        ("changes", "Dispersed rates", 8),
        ("classifiers", "Table: plain", 8),
        ("classifiers", "Text: plain", 6),
        ("dna", "A fifth of genera missing", 5),
    ],
)
def test_no_row_fails(command, name, runs):
    scenario = commands.scenarios(command)[name]
    rows = scenario.rows(scenario.simulate(range(runs)))
    assert rows
    assert [row for row in rows if row.unexplained] == []
