"""Totals, further headers, footers and second tables are left out aloud. Data never are."""

import codecs

import openpyxl
import pandas as pd
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc
from pseudocount.io import streams

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::UserWarning")]

FLAGS = ["--by", "arm", "--successes", "k", "--trials", "n", "--sort", "input", "--prior", "1,1"]
ARMS = "arm,k,n\na,22,200\nb,38,200\n"
DAYS = "day,arm,k,n\n1,a,10,100\n1,b,20,100\n{}2,a,12,100\n2,b,18,100\n"
COUNTS = [("a", 22, 200), ("b", 38, 200)]


@pytest.fixture(params=["csv", "xlsx"])
def counts(request, here):
    def counts(text, *flags):
        written(here / "a", text)
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for line in text.splitlines():
                book.active.append([int(c) if c.isdecimal() else c for c in line.split(",")])
            book.save("a")
        return counts_in("a", *flags)

    return counts


def counts_in(*words):
    found = answer("rates", *words, *FLAGS)["groups"]
    return [(row["group"], row["successes"], row["trials"]) for row in found]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{ARMS}{word},60,400\n"
            for word in ("Total", "GRAND TOTAL:", "All", "Summe", "合計", "")
        ),
        *(
            f"{ARMS}{words},60,400\n"
            for words in ("Total - all arms", "Total for May", "Total 2024")
        ),
        "arm,k,n\nTotal,60,400\na,22,200\nb,38,200\n",
        "arm,k,n\nTotal,60,400\na,22,200\nb,38,200\nTotal,60,400\n",
        f"{ARMS}\nTotal,60,400\nAverage,30,200\n",
        f"{ARMS},60,400,Grand total\n",
        DAYS.format("") + "Total,a,22,200\nTotal,b,38,200\n",
        DAYS.format("") + ",a,22,200\n,b,38,200\n",
        DAYS.format("") + "Total,a,22,200\nTotal,b,38,200\nTotal,Total,60,400\n",
        DAYS.format("1,Subtotal,30,200\n") + "2,Subtotal,30,200\n,Total,60,400\n",
        DAYS.format("1 Total,a,10,100\n1 Total,b,20,100\n")
        + "2 Total,a,12,100\n2 Total,b,18,100\n",
    ],
)
def test_totals_are_left_out(counts, text):
    with warns("left out .*totals.*--all-rows"):
        assert counts(text) == COUNTS


def test_the_flag_keeps_them(counts):
    assert counts(f"{ARMS}Total,60,400\n", "--all-rows") == [*COUNTS, ("Total", 60, 400)]


def test_a_group_that_is_merely_named_total_stays_in_its_place(counts):
    text = "arm,k,n\nTotal,7,150\na,22,200\nb,38,200\n"
    assert counts(text) == [("Total", 7, 150), *COUNTS]
    with warns(r"1 row of totals \(row 5\)"):
        assert counts(text + "Total,67,550\n") == [("Total", 7, 150), *COUNTS]
    with pytest.raises(pc.InputError, match=r"row 4 .'Total'. may be a total.*--all-rows.*--where"):
        counts(f"{ARMS}Total,59,396\n")


def test_totals_at_the_end_of_a_long_file_and_in_frames(here, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 256)
    rows = "".join(f"{day},a,1,2\n{day},Total gas,0,1\n" for day in range(300))
    written(here / "a", f"day,arm,k,n\n{rows}Total,a,300,600\nTotal,Total gas,0,300\n")
    with warns("2 rows of totals"):
        assert counts_in("a") == [("a", 300, 600), ("Total gas", 0, 300)]
    frame = pd.crosstab(pd.Series(list("aabbb"), name="arm"), [1, 0, 1, 1, 0], margins=True)
    with warns("1 row of totals"):
        assert len(pc.compare(frame.reset_index(), by="arm", successes="1", trials="All")) == 2


@pytest.mark.slow
def test_a_total_among_measurements_and_points(here):
    written(here / "a", "id,arm,y\n1,a,1.5\n2,a,2\n3,a,4\n4,b,3\n5,b,5\n6,b,7\nSum,b,22.5\n")
    with warns("1 row of totals"):
        assert answer("compare", "a", "--by", "arm", "--value", "y")["arms"][1]["mean"] == 5
    with warns("1 row of totals"):
        assert answer("curve", "a", "--x", "id", "--y", "y")["rows"] == 6


@pytest.mark.parametrize(
    "below",
    [
        "Exported on Monday\n",
        "\nSource: the shop,,\nPage 1,,\n",
        "(2 rows)",
        "\nExported by,Ann,\n",
        "\nregion,sales,cost\nnorth,5,9\n",
        "\nLast year\narm,k,n\na,1,9\n",
        "\nBy region\nregion,sales,cost,staff,area\n" + "north,5,9,1,1\n" * 9,
    ],
)
def test_what_is_below_the_table_is_left_out(counts, below):
    with warns("left out row [45] .* footer.*--all-rows"):
        assert counts(ARMS + below) == COUNTS


def test_a_footer_is_no_class_wherever_the_blocks_end(here, monkeypatch):
    written(here / "a", "label,text\n" + "x,a b\ny,c d\n" * 20 + "\nConfidential,\nSource: us,\n")
    for size in range(240, 280, 3):
        monkeypatch.setattr(streams, "BLOCK_BYTES", size)
        with warns(r"left out row 43 \('Confidential'\)"):
            assert pc.train("a", text="text").classes_.tolist() == ["x", "y"]


@pytest.mark.parametrize("below", ["\nregion,2023,2024\nuk,5,9\n", "\nBest,,\nc,5,9\nd,1,9\n"])
def test_what_may_be_a_second_table_is_kept_and_named(counts, below):
    with warns("row [56] may begin another table"):
        assert len(counts(ARMS + below)) == 4


def test_a_second_table_of_text_is_named_but_a_new_label_is_not(here):
    flags, first = ["rates", "a", "--category", "answer"], "answer,team\n" + "good,x\nbad,y\n" * 3
    written(here / "a", first + "\ncode,meaning\nq,quick\nr,slow\n")
    with warns("row 9 may begin another table"):
        assert answer(*flags)["rows"] == 9
    written(here / "a", first + "\nfair,z\nfair,w\n")
    assert answer(*flags)["rows"] == 8


def test_a_remark_after_a_blank_row_does_not_end_the_table(here):
    rows = "".join(f"a,{at},9,3\n" for at in range(6))
    written(here / "a", f"arm,k,n,staff\n{rows}\nc,,,unknown\nb,3,9,2\n")
    assert counts_in("a") == [("a", 15, 54), ("b", 3, 9)]


@pytest.mark.parametrize(
    "rows",
    ["red,a\nblue,b\n#ff0000,\n", "**,a\n***,b\n*,\n", "-,-\nx,a\ny,b\n"],
)
def test_an_answer_that_starts_with_a_mark_is_data(here, rows):
    written(here / "a", f"answer,comment\n{rows}")
    assert answer("rates", "a", "--category", "answer")["rows"] == 3


def test_a_last_sentence_under_other_sentences_is_kept_and_named(here):
    written(here / "a", "answer,comment\nVery good indeed,a\nbad,b\n\nNot at all good,\n")
    with warns("row 5 .* may be a footer"):
        assert answer("rates", "a", "--category", "answer")["rows"] == 3


def test_rows_with_missing_cells_are_still_data(counts):
    assert counts("arm,k,n\na,22,200\nc,,\n\nb,38,200\nd,,\n") == COUNTS


def test_a_header_of_several_rows(here, counts):
    ids = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(2))
    written(here / "s", f"arm,bought\nWhich page?,Did you buy?\n{ids}\nold,sure\nnew,nope\n")
    flags = ["compare", "s", "--by", "arm", "--outcome", "bought", "--success", "sure"]
    with warns("took 2 more row.*--header-rows 1"):
        assert [row["group"] for row in answer(*flags)["arms"]] == ["old", "new"]
    assert len(answer(*flags, "--header-rows", 3)["arms"]) == 2
    assert len(answer(*flags, "--header-rows", 1)["arms"]) == 4
    with warns("took 1 more row"):
        assert counts(ARMS.replace("\na", "\nvariant,orders,visits\na")) == COUNTS
    with pytest.raises(pc.InputError, match=r"row 2: 'in 2025'.*--header-rows"):
        counts(ARMS.replace("22", "in 2025"))


@pytest.mark.parametrize("header", ["label,text", '"label","text"'])
def test_files_joined_end_to_end(here, header):
    first, second = (codecs.BOM_UTF8 + f"{header}\n{row}\n".encode() for row in ("x,a", "y,b"))
    (here / "a").write_bytes(first + second)
    assert pc.train("a", text="text", output="m").classes_.tolist() == ["x", "y"]
    with warns("repeated headers"):
        assert len(answer("predict", "m", "a")) == 2
    (here / "a").write_bytes(first + b"text,label\nb,y\n")
    with pytest.raises(pc.InputError, match="row 3 is a header with the columns in another order"):
        pc.train("a", text="text")


def test_quotes_that_swallow_rows(here):
    written(here / "a", 'label\ttext\nx\t"so\ny\tb\nx\the said"\ny\tc\n')
    with warns("row 2 has a quoted cell that holds what look like further rows.*--no-quotes"):
        run("train", "a", "--text", "text", "-o", "m")
    assert answer("train", "a", "--text", "text", "--no-quotes", "-o", "m")["rows"] == 4


@pytest.mark.parametrize("last", ["sure\n", "sure", "Not sure at all,\n", "\nNot sure at all,\n"])
def test_last_rows_with_one_cell_are_answers(here, last):
    written(here / "a", f"answer,remark\nsure,ok\nNot sure at all,hm\nsure\nnew\n{last}")
    with warns("row 4 stops short"):
        assert answer("rates", "a", "--category", "answer")["rows"] == 5


@pytest.mark.parametrize("last", ["Thanks for reading this,\n", "\nFinis,\n"])
def test_a_doubtful_footer_is_kept_and_named(here, last):
    written(here / "a", f"answer,remark\nsure,ok\nnope,hm\n{last}")
    with warns("row [45] .* may be a footer"):
        assert answer("rates", "a", "--category", "answer")["rows"] == 3


def test_a_blank_row_among_answers_begins_no_other_table(here):
    written(here / "a", "who,q,g\n" + "ann,yes,a\nbob,no,b\n" * 5 + "\ncy,maybe,c\ndi,no,b\n")
    assert answer("rates", "a", "--category", "q")["rows"] == 12


@pytest.mark.parametrize("rest", ["p,yes,no,a\nq,no,no,b\n", "p,1,2,a\nq,3,4,b\n"])
def test_a_first_row_of_odd_answers_is_data(here, rest):
    written(here / "a", "who,q1,q2,g\nann,maybe,never,a\n" + rest * 5)
    assert answer("rates", "a", "--category", "g")["rows"] == 11


def test_a_doubtful_row_of_header_is_kept_and_named(here):
    written(here / "a", "g,weight\nkind,kg\n" + "a,1\nb,2\n" * 3)
    with warns("row 2 .* may be part of the header.*--header-rows 2"):
        assert answer("rates", "a", "--category", "g")["rows"] == 7


def test_a_sql_client_s_footer_under_one_column(here):
    with warns("left out row 5"):
        found = answer("rates", written(here / "a", "g\na\nb\na\n(3 rows)\n"), "--category", "g")
    assert found["rows"] == 3


def test_a_remark_in_place_of_numbers_begins_no_other_table(counts):
    with warns(r"no digit is missing: 'pending' \(1\)"):
        assert counts(ARMS + "\nc,pending,pending\nd,5,50\n") == counts(ARMS + "d,5,50\n")


def test_the_rule_under_a_sql_client_s_header(counts):
    with warns("took 1 more row"):
        assert counts(ARMS.replace("\na", "\n---,---,---\na")) == COUNTS


def test_a_first_row_that_looks_like_data_is_no_header(here):
    written(here / "a", "x,4,10\ny,2,20\nz,3,30\n")
    words = "rates", "a", "--by", 1, "--successes", 2, "--trials", 3
    with pytest.raises(pc.InputError, match=r"looks like data.*--no-header.*--header-rows 1"):
        run(*words)
    assert len(answer(*words, "--no-header")["groups"]) == 3
    assert len(answer(*words, "--header-rows", 1)["groups"]) == 2
    written(here / "a", "shop,2023,2024\ny,2,20\nz,3,30\n")
    with warns("read as the header.*--no-header"):
        assert len(answer(*words)["groups"]) == 2
