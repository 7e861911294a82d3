"""Answers in a notebook: how they print and draw, and input that comes under labels."""

import pickle

import made_up
import pandas as pd
import pyarrow as pa
import pytest

import pseudocount as pc

ARMS = {"arm": ["old", "new"], "won": [900, 110], "played": [9000, 1000]}
COUNTS = {"by": "arm", "successes": "won", "trials": "played"}


@pytest.mark.slow
def test_every_answer_has_a_plot_that_a_notebook_can_show():
    texts, labels = made_up.texts(0)
    model = pc.TextClassifier("multinomial").fit(texts, labels)
    answers = [
        pc.plan(baseline="5%", users=50_000),
        pc.inspect(model),
        pc.audit(model, {"text": texts, "label": labels}, top=3),
        pc.explain(model, texts[0]),
    ]
    figures = [each.plot() for each in answers]
    assert len(figures[2].axes[0].patches) == 3
    once = figures[0].axes[0].lines[0].get_xydata()
    assert once[once[:, 1] == 0.8, 0] == pytest.approx(50_000, abs=2)
    assert figures[3]._repr_png_().startswith(b"\x89PNG")


@pytest.mark.long
def test_a_plot_shows_once_in_a_fresh_kernel_and_once_after_pyplot():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    draw = "pc.rates('27/50', details=True).plot()"
    cells = ["import pseudocount as pc", draw, "import matplotlib.pyplot as p; p.plot([1]);", draw]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(book).execute()
    shown = [sum("image/png" in out.get("data", ()) for out in cell.outputs) for cell in book.cells]
    assert shown == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("data", "options", "kind"),
    [
        (["<b>=900/9000", "new=110/1000"], {}, object),
        (ARMS | {"arm": ["<b>", "new"]}, COUNTS, dict),
        (pa.table(ARMS | {"arm": ["<b>", "new"]}).to_pylist(), COUNTS, list),
    ],
)
def test_a_table_in_no_library_prints_as_a_table(data, options, kind):
    table = pc.compare(data, **options)
    assert isinstance(table, kind)
    header, first, second = (line.split() for line in repr(table).splitlines()[:3])
    assert (header[:2], first[:2], second[:2]) == (
        ["group", "successes"],
        ["<b>", "900"],
        ["new", "110"],
    )
    assert table._repr_html_().count("<tr>") == 3
    assert "<td>&lt;b&gt;</td>" in table._repr_html_()
    assert pickle.loads(pickle.dumps(table)) == table


def test_the_table_of_typed_counts_serves_as_arrows():
    table = pc.rates("27/50")
    assert table["mean"].to_pylist() == [28 / 52] == table.to_pandas()["mean"].tolist()
    assert (len(table), pa.table(table).to_pylist()) == (1, table.to_pylist())


def test_an_answer_prints_what_the_command_does():
    printed = repr(pc.rates("27/50", details=True))
    assert printed.startswith("After 27 successes")
    assert "27/50  0.540  Beta(28, 24)" in printed


@pytest.mark.slow
def test_counts_under_labels():
    votes = pd.Series([2] * 30 + [0] * 12 + [1] * 3).value_counts()
    typed = pc.rates(["1=3", "0=12", "2=30"]).to_pydict()
    for counts in votes, votes.sort_index(), votes.to_dict():
        found = pc.rates(counts)
        assert isinstance(found, dict if isinstance(counts, dict) else pd.DataFrame)
        assert list(found["group"]) == typed["group"] == ["2", "0", "1"]
        assert list(found["mean"]) == pytest.approx(typed["mean"])
    assert pc.compare({"old": "12/340", "new": "21/355"})["successes"] == [12, 21]
    with pytest.raises(pc.InputError, match="twice"):
        pc.rates(pd.Series([1, 2, 3], ["a", "b", "a"]))
    with pytest.raises(pc.InputError, match="not a label and its count"):
        pc.rates({"yes": 3, "no": "many"})


def test_a_split_goes_by_label():
    found = pc.compare(ARMS, split=pd.Series({"new": 1, "old": 9}), details=True, **COUNTS)
    assert found.split["planned"] == {"old": 0.9, "new": 0.1}
    with pytest.raises(pc.InputError, match="each of the arms"):
        pc.compare(ARMS, split=pd.Series({"nwe": 1, "old": 9}), **COUNTS)
    for split in pd.Series({"new": 1, "control": 9}), "new=1,control=9":
        assert pc.plan(baseline="5%", lift="5%", split=split).split == [0.9, 0.1]


@pytest.mark.parametrize("labelled", [dict, pd.Series])
def test_each_metrics_settings_go_by_label(labelled):
    rows = pd.read_csv(made_up.__file__.replace("tests/made_up.py", "examples/checkout.csv"))
    metrics = {"by": "arm", "value": ["spend", "load_ms"], "independent": True}
    expected = pc.compare(rows, adjust="spend=visits_before", cap="spend=50", **metrics)
    by_label = {"adjust": labelled({"spend": "visits_before"}), "cap": labelled({"spend": 50})}
    assert pc.compare(rows, **by_label, **metrics).equals(expected)
