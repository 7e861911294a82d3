"""How a table model reads its dates, and goes on reading them."""

import json
from pathlib import Path

import numpy as np
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc

pytestmark = pytest.mark.filterwarnings(
    "error::pseudocount.PseudocountWarning",
    "ignore:The labels change with the dates",  # as they are meant to here
)
FIXTURES = Path(__file__).parents[2] / "fixtures"


def firsts_of_months(years, form="01/{month:02}/{year}"):
    """Ten rows on the first of each month, labelled by the half of the year."""
    months = [(year, month) for year in years for month in range(1, 13)] * 10
    return {
        "when": [form.format(year=year, month=month) for year, month in months],
        "label": [f"h{1 + (month > 6)}" for _, month in months],
    }


def labels(model, *dates, **options):
    return list(pc.predict(model, {"when": list(dates)}, **options)["label"])


def test_the_firsts_of_months_are_not_taken_for_days_of_january():
    model = pc.train(firsts_of_months([2024, 2025]))
    assert labels(model, "05/03/2025", "10/02/2025", "2025-09-02") == ["h1", "h1", "h2"]


def test_a_reading_in_doubt_is_asked_about():
    with warns("could be month, day, year; or day, month, year.*date_format="):
        pc.train(firsts_of_months([2024]))


def test_the_format_is_remembered(tmp_path):
    rows = "".join(f"{a},{b}\n" for a, b in zip(*firsts_of_months([2024]).values(), strict=True))
    path, model = written(tmp_path / "a.csv", "when,label\n" + rows), tmp_path / "a.model"
    run("train", path, "-o", model, "--date-format", "%d/%m/%Y")
    run("update", model, path, "--again")
    assert answer("inspect", model)["settings"]["date_format"] == "%d/%m/%Y"
    assert pc.load(model).get_params()["date_format"] == "%d/%m/%Y"
    assert labels(model, "10/02/2024", "02/10/2024", "2024-10-02") == ["h1", "h2", "h2"]


def test_the_estimator_takes_a_format_that_no_guess_would_find():
    rows = firsts_of_months([2024, 2025], "{month:02}|{year}")
    model = pc.TableClassifier(date_format="%m|%Y").fit({"when": rows["when"]}, rows["label"])
    assert model.column_types_ == {"when": "date"}


def test_later_rows_may_be_written_another_way():
    rows = firsts_of_months([2024, 2025])
    model, options = pc.train(rows), {"date_format": "%m/%d/%Y"}
    assert labels(model, "10/02/2025", "02/13/2025", **options) == ["h2", "h1"]
    later = firsts_of_months([2026], "{month:02}/01/{year}")
    updated = pc.update(model, later, **options)
    assert labels(updated, "10/02/2026", "02/10/2026") == ["h1", "h2"]
    assert pc.forget(updated, later, **options).model_.rows == len(rows["when"])
    assert pc.evaluate(model, later, folds=2, **options).rows == 120


def test_a_format_of_no_use_is_named():
    with warns("No column fits"):
        pc.train(firsts_of_months([2024, 2025]), date_format="%b %Y")
    with pytest.raises(pc.InputError, match="no use in a text model"):
        pc.train(firsts_of_months([2024]), text="when", date_format="%b %Y")


def test_a_model_of_format_2_keeps_its_reading_through_an_update_and_a_save(tmp_path):
    """It took the firsts of months for days of January, and was tuned so."""
    index = json.loads((FIXTURES / "format-2/expected.json").read_text("utf-8"))
    case = index["classifiers"]["table-dates.model"]
    pc.load(FIXTURES / "format-2/table-dates.model").partial_fit(*case["learned"]).forget(
        *case["learned"]
    ).save(tmp_path / "again.model")
    found = pc.load(tmp_path / "again.model").predict_proba(case["inputs"])
    old = pc.load(FIXTURES / "format-2/table-dates.model").model_
    retuned = pc.TableClassifier._holding(old.retuned(old.stats.parts["sample"]))
    np.testing.assert_allclose(found, retuned.predict_proba(case["inputs"]), atol=1e-4)
    np.testing.assert_allclose(found, case["probabilities"], atol=0.05)
