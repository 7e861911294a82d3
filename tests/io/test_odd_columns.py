"""Cells such as ``<1``, and columns that share a name."""

import openpyxl
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::UserWarning")]

TICKETS = "label,Tag,Tag,Note,Note\n" + "bug,web,,it broke,badly\ntask,app,ux,,please add\n" * 6


def test_a_bound_is_half_of_itself(here):
    written(here / "a", "g;y\na;<1\na;2,5\na;< 0,2\n")
    with warns(r"cells such as '<1' were read as half of their bound \(0.5\)"):
        (batch,) = Source("a").batches(Wanted({"y": "value"}))
        values = batch.numbers("y")
    assert values.tolist() == [0.5, 2.5, 0.1]
    assert batch.numbers_and_others("y")[1].tolist() == [True, False, True]  # to a classifier


@pytest.mark.parametrize(
    ("cell", "flag", "message"),
    [("<5", "--events", "not an exact count"), ("<0", "--value", "not a number")],
)
def test_a_bound_that_gives_no_number_is_refused(here, cell, flag, message):
    with pytest.raises(pc.InputError, match=f"row 3: '{cell}'.*{message}"):
        run("rates", written(here / "a", f"g,y\na,7\nb,{cell}\n"), "--by", "g", flag, "y")


@pytest.fixture(params=["csv", "xlsx"])
def tickets(request, here):
    written(here / "a", TICKETS)
    if request.param == "xlsx":
        book = openpyxl.Workbook()
        for line in TICKETS.splitlines():
            book.active.append(line.split(","))
        book.save("a")
    return "a"


def first_row(path, wanted):
    (batch,) = Source(path).batches(wanted)
    return {name: batch.text(name)[0].as_py() or "" for name in batch.columns}


def test_a_name_means_all_its_columns_where_several_may_be_given(tickets):
    found = first_row(tickets, Wanted({"note": "text"}, rest=True))
    assert found == {"note": "it broke, badly", "label": "bug", "Tag": "web", "Tag (2)": ""}
    assert first_row(tickets, Wanted({"Tag": "by"}, crossed=["Tag"])) == {"Tag": "web"}
    run("train", tickets, "--drop", "Tag", "-o", "m")
    described = run("inspect", "m")
    assert "Note (2)" in described
    assert "Tag" not in described
    assert [row["label"] for row in answer("predict", "m", tickets)] == ["bug", "task"] * 6


def test_where_one_column_is_needed_the_error_names_the_cause(tickets):
    with pytest.raises(pc.InputError, match="columns 2 and 3 are both named 'Tag', so --category"):
        run("rates", tickets, "--category", "Tag")
    for name in ("3", "Tag (2)"):
        flags = ["--outcome", name, "--success", "ux", "--fill", "skip"]
        assert answer("rates", tickets, *flags)["rows"] == 6
