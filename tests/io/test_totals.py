"""Totals are left out if their place, label and numbers all say so. In doubt, it is an error."""

import csv
import io
import json
import random
from contextlib import suppress

import dask.dataframe as dd
import pandas as pd
import pytest
from commanding import warns

import pseudocount as pc
from pseudocount.errors import noted
from pseudocount.io import splitting, streams, total_rows
from pseudocount.io.feature_tables import read_feature_table
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Part
from pseudocount.io.readers.detection import read_part
from pseudocount.io.source import Source

COUNTS = Wanted({"g": "by", "k": "successes", "n": "trials"}, amounts={"k": True, "n": True})
VALUES = Wanted({"g": "by", "k": "value"}, amounts={"k": False})
OUTCOMES = Wanted({"g": "by", "k": "outcome"}, amounts={"k": True})


@pytest.fixture
def read(tmp_path):
    """The numbers of the rows that are left out, and the notes. `/` ends a line."""

    def read(text, wanted=COUNTS, **options):
        lines = text.split("/")
        (tmp_path / "a").write_text("\n".join(lines) + "\n", encoding="utf-8")
        with noted([]) as notes:
            source = Source(tmp_path / "a", ReadOptions(**options))
            rows = [row for batch in source.batches(wanted) for row in batch.rows]
        assert rows == sorted(rows)
        return sorted(set(range(2, len(lines) + 1)) - set(rows)), " ".join(notes)

    return read


def refused(match):
    return pytest.raises(pc.InputError, match=f"{match}.*all_rows=True")


EXPORTS = {
    "top of a longer list": ("g,title,k,n/Total,,90,900/a,x,20,200/b,y,9,90/c,z,5,70", [2]),
    "analytics": ("g,k,n/,34,360,Grand total/a,20,200/b,9,90/c,5,70", [2]),
    "ads": (
        "g,state,k,n/a,on,2,20/b,on,3,30/c,off,4,40/Total: Ads,--,9,90/Total: Account,--,11,99",
        [5, 6],
    ),
    "pivot table": (
        "r,g,k,n/N,a,1,10/,b,2,20/N Total,,3,30/S,a,4,40/S Total,,4,40/Grand Total,,7,70",
        [4, 6, 7],
    ),
    "subtotals on top": (
        "r,g,k,n/N,Total,3,30/N,a,1,10/N,b,2,20/S,Total,9,90/S,a,4,40/S,b,5,50",
        [2, 5],
    ),
    "one word for both": (
        "g,k,n/a,1,10/b,2,20/Total,3,30/c,4,40/d,5,50/Total,9,90/Total,12,120",
        [4, 7, 8],
    ),
    "rollup": ("g,d,k,n/a,x,1,10/a,y,2,20/a,,3,30/b,x,4,40/b,y,5,50/b,,9,90/,,12,120", [4, 7, 8]),
    "rollup, unsorted": (
        "g,d,k,n/NULL,NULL,12,120/a,x,1,10/b,y,5,50/a,y,2,20/b,x,4,40/b,NULL,9,90/a,NULL,3,30",
        [2, 7, 8],
    ),
    "rollup of a name like a word": (
        "g,d,k,n/All Saints,x,1,10/All Saints,y,2,20/All Saints,,3,30/b,x,4,40/b,y,5,50/b,,9,90",
        [4, 7],
    ),
    "above a row of no numbers": ("g,k,n/a,1,10/b,2,20/Total,3,30/c,,", [4]),
    "every column summed": ("day,g,k,n/x,7,1,10/y,2,2,20/z,4,2,20/Total,13,5,50", [5]),
    "margins": ("g,k,n/a,1,10/b,2,20/All,3,30", [4]),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_totals_of_exports_are_left_out(read, name):
    text, totals = EXPORTS[name]
    left_out, notes = read(text)
    assert left_out == totals
    assert f"row {totals[0]})" in notes


DOUBTS = {
    "all, and more than the sum": ("g,k,n/a,1,10/b,2,20/c,2,20/all,9,90", 5),
    "more than just two": ("g,k,n/a,1,10/b,2,20/Total,9,90", 4),
    "a name with the word": ("g,k,n/a,1,10/b,2,20/Total Fitness,3,30", 4),
    "a name in the middle": ("g,k,n/a,1,10/All Saints,3,30/b,2,20", 3),
    "the word in the middle": ("g,k,n/a,1,10/Total,3,30/b,2,20", 3),
    "combined": ("g,k,n/a,1,10/b,2,20/combined,3,30", 4),
    "users counted once": ("g,k,n/Total,5,40/a,3,30/b,2,20/c,2,20", 2),
    "a remark": ("g,k,n,note/a,1,10,x/b,2,20,y/c,3,30,total", 4),
    "an average alone": ("g,k,n/a,1,10/b,3,30/Average,2,20", 4),
    "scattered rollup": ("g,d,k,n/b,,9,90/b,y,5,50/a,x,1,10/b,x,4,40/a,,3,30/a,y,2,20", 2),
    "rollup of data with blanks": ("g,d,k,n/a,x,2,20/a,y,3,30/a,,5,50/b,x,4,20/b,,1,5/b,,5,25", 4),
    "all shops": ("g,k,n/a,1,10/b,2,20/c,4,40/All shops,7,70", 5),
    "all shops, each day": (
        "d,g,k,n/x,a,1,10/x,b,2,20/x,All shops,3,30/y,a,4,40/y,b,5,50/y,All shops,9,90",
        4,
    ),
    "an unknown word": ("g,k,n/a,1,5/b,2,7/c,3,4/Kopā,6,16", 5),
    "an unknown word in the middle": ("g,k,n/a,1,5/England,6,16/b,2,7/c,3,4", 3),
    "all shops, each user once": ("g,k,n/a,3,30/b,2,20/c,4,40/All shops,8,80", 5),
    "bare subtotals above": ("g,k,n/N,3,30/a,1,10/b,2,20/S,9,90/c,4,40/d,5,50", 2),
    "bare subtotals below": ("g,k,n/a,1,10/b,2,20/N,3,30/c,4,40/d,5,50/S,9,90", 4),
    "compact pivot": ("g,k,n/N,3,30/a,1,10/b,2,20/S,4,40/a,4,40/Grand Total,7,70", 7),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_in_doubt_the_table_is_refused_until_the_flag_keeps_every_row(read, name):
    text, row = DOUBTS[name]
    with refused(rf"row {row} \(") as error:
        read(text)
    assert ("hold subtotals" in str(error.value)) == (name == "compact pivot")
    assert read(text, all_rows=True) == ([], "")


def test_a_total_of_rates_is_refused(read):
    with refused(r"row 5 \('Total'\) may be a total"):
        read("g,k/a,0.2/b,0.4/c,0.5/Total,0.31", VALUES)


def test_a_condition_settles_a_doubt_if_it_parts_the_totals_from_the_rest(read):
    text = DOUBTS["all shops, each day"][0]
    assert read(text, where="g <> 'All shops'")[0] == [4, 7]
    assert read(text, where="g = 'All shops'")[0] == [2, 3, 5, 6]
    with refused("All shops"):
        read(text, where="d = 'x'")
    with refused("hold subtotals"):
        read(DOUBTS["compact pivot"][0], where="g <> 'Grand Total'")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("g,k/" + "a,1/a,0/" * 5 + "Total,0/Total,1/" * 4 + "Total,1", OUTCOMES),
        ("g,k/a,1/b,0/Total,1", OUTCOMES),
        ("g,k,later/a,1,x/b,1,x/a,0,x/a,1,/b,1,", OUTCOMES),
        ("g,town,k,n/a,x,1,10/b,y,2,20/c,,3,30", COUNTS),
        ("g,k,n/Total,7,150/a,22,200/b,38,200", COUNTS),
        ("g,k,n/Ain,3,40/Somme,9,90/Var,25,200/Nord,8,70", COUNTS),
        ("g,k/a,2.5/Total Fitness,9.5/b,3.5", VALUES),
        ("sex,g,k,n/Total,a,1,10/Total,b,2,20/Total,c,4,50", COUNTS),
        ("g,k/a,3/b,1/c,2/d,5/e,4/f,1", VALUES),
        ("g,k,n/a,3,30/b,2,20/c,4,40/All Saints,5,50", COUNTS),
        ("g,k/piccola,1/media,2/grande,3", VALUES),
    ],
)
def test_ordinary_rows_are_kept_without_a_note(read, text, wanted):
    assert read(text, wanted) == ([], "")


PLAIN_WORDS = ["Total", "All", "all", "Sum", "overall"]
LABELS = [
    *PLAIN_WORDS,
    *("combined", "average", "media", "All Saints", "all features", "Total Fitness", "NA", ""),
    *("a", "b", "c", "d", "e", "f"),
]


def ordinary_table(rng):
    """Rows with any labels and blanks. In half, the rows of one label happen to sum the others."""
    wanted = rng.choice([COUNTS, VALUES, OUTCOMES])
    groups = rng.sample([label for label in LABELS if label not in ("", "NA")], rng.randint(2, 6))
    remarks = rng.sample(LABELS, rng.randint(1, 4))
    size = rng.choice([len(groups), rng.randint(3, 12), rng.randint(12, 60)])
    rows = []
    for at in range(size):
        n = 1 if wanted is OUTCOMES else rng.choice([100, int(rng.lognormvariate(4, 1)) + 2])
        rows.append([groups[at % len(groups)], rng.choice(remarks), rng.randint(0, n), n])
    if rng.random() < 0.5:
        rows.sort(key=lambda row: groups.index(row[0]))
    for row in rows[size - rng.choice([0, 1, size // 2]) :]:
        row[1] = ""
    if wanted is not OUTCOMES and rng.random() < 0.5:
        lucky = rng.choice([0, -1, rng.randrange(size)])
        rows[lucky][2:] = 0, 0
        rows[lucky][2:] = (sum(row[column] for row in rows) for column in (2, 3))
    return rows, wanted


def is_past_the_line(rows, wanted):
    """Whether the manual calls one of these rows a total, which no reader could tell from one.

    It is at an edge, it says a plain word, and it is the sum of two rows or more. If it alone is
    named "Total" or "Sum", it may be more than the sum of three.
    """
    words = {*PLAIN_WORDS, "average", "media", "Total Fitness"}
    worded = [bool(words & set(row[:2])) for row in rows]
    edges = [at for at in range(len(rows)) if all(worded[: at + 1]) or all(worded[at:])]
    arms = [{"All", "all", "overall"} & set(row[:2]) for row in rows]
    aside = [at for at in edges if {"Total", "Sum"} & set(rows[at][:2]) or not arms[at]]
    columns = (2, 3) if wanted is COUNTS else (2,)
    for at in edges if wanted is not OUTCOMES else ():
        row = rows[at]
        cells = {cell for cell in row[:2] if cell in PLAIN_WORDS}
        says_total = bool(cells & {"Total", "Sum"})
        for skipped in ([at], aside if says_total else [at]):
            rest = [each for k, each in enumerate(rows) if k not in skipped]
            excess = [row[column] - sum(each[column] for each in rest) for column in columns]
            if cells and len(rest) > 1 and not any(excess):
                return True
            if row[0] in ("Total", "Sum") and len(rest) > 2 and min(excess) >= 0:
                return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2, 3))])
def test_no_row_of_an_ordinary_table_is_dropped(read, seed):
    rng, tried = random.Random(seed), 0
    for _ in range(150):
        rows, wanted = ordinary_table(rng)
        if not is_past_the_line(rows, wanted):
            text = "g,remark,k,n/" + "/".join(",".join(map(str, row)) for row in rows)
            with suppress(pc.InputError):
                assert read(text, wanted)[0] == [], text
                tried += 1
    assert tried > 50


def long_table(totals):
    rng = random.Random(0)
    rows = [(f"d{at // 4}", "abcd"[at % 4], rng.randint(2, 9), 20) for at in range(3000)]
    frame = pd.DataFrame(rows, columns=["day", "g", "k", "n"])
    grand = pd.DataFrame([("Total", "", frame.k.sum(), frame.n.sum())], columns=frame.columns)
    by_arm = frame.groupby("g", as_index=False)[["k", "n"]].sum().assign(day="Total")
    by_day = frame.groupby("day", as_index=False)[["k", "n"]].sum().assign(g="")
    parts = {"first": [grand, frame], "last": [frame, by_arm, grand], "none": [frame]}
    if totals == "rollup":
        return pd.concat([frame, by_day]).sort_values("day", kind="stable"), frame
    return pd.concat(parts[totals]), frame


@pytest.mark.slow
@pytest.mark.parametrize("totals", ["first", "last", "rollup", "none"])
def test_the_same_rows_however_the_table_is_cut(totals, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "LEAST_BYTES", 2**12)
    table, data = long_table(totals)
    table.to_csv(tmp_path / "a", index=False)
    table.to_parquet(tmp_path / "b", index=False, row_group_size=170)
    told = set()
    for name, size in [("a", 3000), ("a", 7001), ("a", 2**22), ("b", 2**22)]:
        monkeypatch.setattr(streams, "BLOCK_BYTES", size)
        whole = [Part(str(tmp_path / name))]
        split = splitting.split(whole, COUNTS, ReadOptions(), 2, map)
        assert (len(split) > 1) == (totals == "none")
        for parts in (whole, split):
            with noted([]) as notes:
                found = [b for part in parts for b in read_part(part, COUNTS, ReadOptions(), True)]
            assert sum(map(len, found)) == len(data)
            assert sum(batch.numbers("k").sum() for batch in found) == data.k.sum()
            told.add(tuple(note.split(": ")[1].split("(")[0] for note in notes))
    assert len(told) == 1
    with noted([]):
        frame = dd.from_pandas(table.reset_index(drop=True), npartitions=7)
        rates = pc.rates(frame, by="g", successes="k", trials="n")
    assert rates["trials"].tolist() == [15_000] * 4


def test_subtotals_past_the_limit_are_refused(read, monkeypatch):
    monkeypatch.setattr(total_rows, "HELD_ROWS", 2000)
    text = long_table("rollup")[0].to_csv(index=False, lineterminator="/").rstrip("/")
    with refused(r"row 6 \(''\) may be a total"):
        read(text)
    text = long_table("first")[0].to_csv(index=False, lineterminator="/").rstrip("/")
    assert read(text)[0] == [2]


@pytest.mark.parametrize("form", ["csv", "biom"])
@pytest.mark.parametrize("last", ["Total", "All Saints", "mean"])
def test_feature_tables_have_the_same_test(form, last, tmp_path):
    features, counts = ["v1", "v2", last], [[5, 0], [1, 3], [6, 3]]
    if form == "biom":
        pytest.importorskip("biom")
        fields = {"id": None, "type": None, "generated_by": "", "date": "", "shape": [3, 2]}
        fields |= {"matrix_type": "dense", "matrix_element_type": "int", "data": counts}
        fields["rows"] = [{"id": name, "metadata": None} for name in features]
        fields["columns"] = [{"id": name, "metadata": None} for name in "xy"]
        text = json.dumps(fields)
    else:
        stream = io.StringIO()
        rows = ([name, *row] for name, row in zip(features, counts, strict=True))
        csv.writer(stream).writerows([["id", "x", "y"], *rows])
        text = stream.getvalue()
    (tmp_path / "t").write_text(text)
    with warns("the row 'Total'") if last == "Total" else refused(f"the row {last!r}"):
        assert read_feature_table(tmp_path / "t", ReadOptions()).features == features[:2]
    assert read_feature_table(tmp_path / "t", ReadOptions(all_rows=True)).features == features


@pytest.mark.parametrize("block_bytes", [4096, 2**22])
@pytest.mark.parametrize("middle", ["Total,a", "x,Total"])
def test_a_total_only_in_the_middle_of_a_long_table_is_refused(
    read, monkeypatch, middle, block_bytes
):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    rows = "x,a,1,10/x,b,2,20/" * 1500
    with refused(r"row 3002 \('Total'\) may be a total"):
        read(f"day,g,k,n/{rows}{middle},4500,45000/{rows[:-1]}")
    assert read(f"day,g,k,n/{rows}x,c,4500,45000/{rows[:-1]}") == ([], "")


def test_a_total_in_the_middle_of_a_dask_frame_is_refused():
    rows = [("a", 1, 10), ("b", 2, 20)] * 1500
    frame = pd.DataFrame([*rows, ("Total", 4500, 45000), *rows], columns=["g", "k", "n"])
    with refused("'Total'.* may be a total"):
        pc.rates(dd.from_pandas(frame, npartitions=3), by="g", successes="k", trials="n")


@pytest.mark.parametrize(("name", "expect"), [("total_reads", warns), ("rowSums", refused)])
def test_a_feature_tables_column_of_sums_is_left_out_or_refused(tmp_path, name, expect):
    (tmp_path / "t").write_text(f"id,x,y,z,{name}\na,5,1,4,10\nb,0,9,4,13\nc,7,3,0,10\n")
    with expect(f"the column {name!r}"):
        assert read_feature_table(tmp_path / "t", ReadOptions()).samples == ["x", "y", "z"]
