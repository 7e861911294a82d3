"""The reader: every way of saving a table gives the same cells, or a message naming the cause."""

import csv
import gzip
import io
import json
import random
import warnings

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

import pseudocount as pc
from pseudocount.io import limits, streams
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.source import Source

WANTED = Wanted({"name": "by", "count": "trials"})
CLEAN = "name,count\nann,12\nbob,1500\n"
ROWS = [("ann", 12), ("bob", 1500)]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "данные 1.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rows_of(path, **options)

    return read


def rows_of(path, **options):
    return [
        row
        for batch in Source(path, ReadOptions(**options)).batches(WANTED)
        for row in zip(
            batch.labels("name").to_pylist(), batch.numbers("count", counts=True), strict=True
        )
    ]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,\n", ",,\n")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\ufeff" + CLEAN.rstrip(),
        " Name ,COUNT\n ann ,12.0\nbob,1.5e3\n",
        '"name", "count"\n"ann", "12"\n"bob", "1,500"\n',
        "name;count\nann;12,00\nbob;1.500,00\n",
        "name;count\nann;12\nbob;1 500\n",
        "name,count\nann,12\nname,count\nbob,1500\n",
        '{"name": "ann", "count": 12}\n\n{"count": "1500", "name": "bob"}\n',
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_the_same_rows_however_they_are_saved(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize("title", ["Sales\n", "Sales, by name\nExported today\n\n", "Sales,\n,\n"])
def test_a_title_is_passed_over_aloud(read, title):
    with pytest.warns(pc.PseudocountWarning, match="above the table"):
        assert read(title + CLEAN) == ROWS


@pytest.mark.parametrize("encoding", ["utf-16-le", "cp1252"])
def test_an_encoding_is_named_and_never_guessed(read, encoding):
    content = CLEAN.replace("ann", "zoë").encode(encoding)
    assert read(content, encoding=encoding)[0] == ("zoë", 12)
    with pytest.raises(pc.InputError, match="encoding="):
        read(content)


def test_labels_that_look_like_something_else_stay_as_written(read):
    assert [name for name, _ in read("name,count\n007,1\n7,1\nNA,1\n")] == ["007", "7", "NA"]


def test_spreadsheet_errors_are_missing_numbers(read):
    assert np.isnan([count for _, count in read("name,count\na,#DIV/0!\nb,#N/A\nc,\n")]).all()


@pytest.mark.long
def test_a_field_of_many_megabytes(read):
    name = 'line "one"\n' * 900_000 + "end"
    quoted = name.replace('"', '""')
    assert read(f'name,count\n"{quoted}",3\nbob,4\n') == [(name, 3), ("bob", 4)]


def test_a_column_that_changes_late(read, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 256)
    start = "name,count\n" + "a,1\n" * 500
    assert read(start + "b,2.5\n")[-1] == ("b", 2.5)
    with pytest.raises(pc.InputError, match="row 502: 'many'"):
        read(start + "b,many\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("name,count\n", "no rows"),
        ("name,total\na,1\n", "no column 'count'.*trials="),
        ("name,count,count\na,1,2\n", "both named"),
        ("name,count\na,1\nb,2,3\nc,4\n", "row 3 has 3 cell"),
        ('name,count\na,1\n"b,2\nc,4\n', "row 3.*no_quotes=True"),
        ("name;count\na;1.000\n", "decimal="),
        ('{"name": "a", "count": 1}\n{"name": "b', "row 2 is not a whole JSON"),
        (gzip.compress(CLEAN.encode() * 99, mtime=0)[:-12], "cut short"),
        (b"PAR1 and no more", "Parquet"),
        ("name,count," + ",".join(f"c{n}" for n in range(20_000)) + "\n", "limit is 20,000"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(pc.InputError, match=message):
        read(content)


def test_a_row_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2**18)
    monkeypatch.setattr(limits, "ROW_BYTES", 2**20)
    with pytest.raises(pc.InputError, match="row 3 is over the limit of 1 MB"):
        read('name,count\na,1\n"' + "b" * 2**21 + '",2\n')


def test_a_workbook_and_its_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("March")
    for row in [("Name", "Count"), ROWS[0], (), ROWS[1]]:
        sheet.append(row)
    book.save(path)
    assert rows_of(path) == ROWS
    book.copy_worksheet(sheet)["B2"] = 13
    book.save(path)
    assert rows_of(path, sheet="march") == ROWS
    with pytest.raises(pc.InputError, match="sheet="):
        rows_of(path)


def test_a_partitioned_parquet_folder(tmp_path):
    table = pa.table({"name": ["ann", "bob"], "count": [12, 1500]})
    pyarrow.parquet.write_to_dataset(table, tmp_path, partition_cols=["name"])
    assert rows_of(tmp_path) == ROWS


def _cell(rng):
    pieces = ["a", "b c", "é", "字", ",", ";", "\t", "|", '"', "\n", "\r\n", "'", "1", "\\", "😀"]
    return "x" + "".join(rng.choices(pieces, k=rng.randrange(6))) + "x"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_whatever_is_written_is_read_back_wherever_the_blocks_end(seed, read, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(streams, "BLOCK_BYTES", rng.randrange(120, 400))
    rows = [(_cell(rng), rng.randrange(999)) for _ in range(rng.randrange(1, 80))]
    stream = io.StringIO(newline="")
    writer = csv.writer(
        stream,
        delimiter=rng.choice(",;\t|"),
        lineterminator="\r\n",
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    )
    writer.writerow(["other", "name", "count"])
    for row in rows:
        writer.writerows([[_cell(rng), *row], *rng.choice([[], [], [[]], [["", "", ""]]])])
    assert read(stream.getvalue()) == rows
    assert read("\n".join(json.dumps({"name": a, "count": b}) for a, b in rows)) == rows


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_damage_gives_rows_or_a_message_and_never_a_crash(seed, read):
    rng, outcomes = random.Random(seed), set()
    for _ in range(40):
        content = bytearray(b'name,count\n"a,b",1\nc,2.5\n"d\ne",3\n')
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(3)] = rng.choices(
                b'",;\n\r\0\xff {', k=rng.randrange(3)
            )
        try:
            with warnings.catch_warnings(action="ignore", category=pc.PseudocountWarning):
                outcomes.add(bool(read(bytes(content))))
        except pc.InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
