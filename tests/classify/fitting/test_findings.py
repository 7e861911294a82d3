"""`train` names a column that flatters its accuracy, and says nothing of a sound table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine

import pseudocount as pc
from pseudocount.errors import PseudocountWarning

pytestmark = pytest.mark.filterwarnings("ignore:Column")


def churn(rows=600, seed=0, level=-1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    leaves = level + x[:, 0] + rng.logistic(size=rows) > 0
    table = pd.DataFrame(x, columns=list("abc"))
    return table.assign(label=np.where(leaves, "leaves", "stays")), leaves, rng


def patients(count=60, each=12, seed=0):
    """The label is a patient's own, four times in five, and so are the measured traits."""
    rng = np.random.default_rng(seed)
    risk, *traits = rng.normal(size=(5, count)).repeat(each, axis=1)
    rows = count * each
    return pd.DataFrame(
        {
            "who": rng.permutation(count).repeat(each) + 1000 * seed,
            **{f"trait{at}": own + rng.normal(0, 0.1, rows) for at, own in enumerate(traits)},
            "dose": (dose := rng.normal(size=rows)),
            "label": np.where(3 * risk + dose > 0, "ill", "well"),
        }
    )


def named(model):
    return [(each.kind, each.column) for each in model.findings_]


LEAKS = {
    "a reason": lambda on, rng: np.where(on, rng.choice(["price", "moved"], len(on)), None),
    "some reasons": lambda on, rng: np.where(on & (rng.random(len(on)) < 0.6), "price", None),
    "a status": lambda on, rng: np.where(on, rng.choice(["shut", "gone"], len(on)), "open"),
    "a refund": lambda on, rng: on * rng.lognormal(3, 1, len(on)),
    "the amount behind the label": lambda on, rng: on + rng.random(len(on)),
    "a ticket": lambda on, rng: np.where(on, [f"T{at}" for at in range(len(on))], None),
    "a note": lambda on, rng: [
        " ".join(f"w{n}" for n in rng.integers(50, size=8)) if each else None for each in on
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_found_with_the_accuracy_without_it(kind):
    table, leaves, rng = churn()
    with pytest.warns(PseudocountWarning, match="'later' gives the label away"):
        model = pc.train(table.assign(later=LEAKS[kind](leaves, rng)))
    assert named(model) == [("leak", "later")]
    without = pc.train(table).leave_one_out_.accuracy
    assert model.findings_[0].accuracy == pytest.approx(without, abs=0.02)


@pytest.mark.slow
def test_leaks_do_not_hide_each_other_nor_behind_a_rare_class():
    table, leaves, rng = churn(2000, level=-4)
    table = table.assign(why=LEAKS["a reason"](leaves, rng), refund=LEAKS["a refund"](leaves, rng))
    assert sorted(named(pc.train(table))) == [("leak", "refund"), ("leak", "why")]


@pytest.mark.slow
@pytest.mark.parametrize("spelling", [int, "p{}".format])
def test_a_unit_is_found_with_the_accuracy_on_new_ones(spelling):
    table, new = (
        each.assign(who=each.who.map(spelling)) for each in (patients(), patients(seed=1))
    )
    model = pc.train(table)
    assert named(model) == [("unit", "who")]
    got = pc.train(table, unit="who").score(new.drop(columns="label"), new.label)
    assert model.findings_[0].accuracy == pytest.approx(got, abs=0.1)
    assert model.leave_one_out_.accuracy > got + 0.2
    assert named(pc.train(table, unit="who")) == []


@pytest.mark.slow
def test_a_leak_and_a_unit_do_not_hide_each_other():
    table = patients(each=20)
    table["label"] = table.groupby("who").label.transform("first")
    table["bill"] = (table.label == "ill") + np.random.default_rng(0).random(len(table))
    assert named(pc.train(table)) == [("leak", "bill"), ("unit", "who")]


@pytest.mark.slow
def test_sound_tables_have_no_finding():
    table, leaves, rng = churn(2000)
    region = rng.integers(30, size=len(table))
    by_region = rng.normal(0, 2, 30)[region] + rng.logistic(size=len(table)) > 0
    tables = [
        table,
        table.assign(b=table.b.where(rng.random(len(table)) < 0.15 + 0.7 * leaves)),
        table.assign(region=[f"r{each}" for each in region], label=by_region),
        table.assign(age=rng.integers(20, 50, len(table)) + 15 * leaves),
        *(
            load(as_frame=True).frame.rename(columns={"target": "label"})
            for load in (load_iris, load_wine)
        ),
        *(churn(30, seed)[0] for seed in range(10)),
    ]
    assert [named(pc.train(each)) for each in tables] == [[]] * len(tables)


def test_findings_are_saved_and_lead_the_summary_and_hold_no_cell(tmp_path):
    table, leaves, _ = churn()
    path = tmp_path / "churn.model"
    model = pc.train(table.assign(why=np.where(leaves, "hush", None)), output=path, no_sample=True)
    (finding,) = model.findings_
    assert pc.load(path).findings_ == [finding]
    described = pc.inspect(path)
    assert described.findings == [{"kind": "leak", "column": "why", "accuracy": finding.accuracy}]
    opening = " ".join(str(described).split("\n\n")[0].split())
    assert f"100.0% with it, and {finding.accuracy:.1%} without" in opening
    assert "hush" not in opening
    assert pc.inspect(pc.train(table)).findings == []
