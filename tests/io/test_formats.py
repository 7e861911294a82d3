"""Workbooks, Parquet folders, JSON arrays, reads and streams as their makers write them."""

import json

import duckdb
import made_up
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from commanding import answer, run, written

import pseudocount as pc
from pseudocount.io import streams

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::UserWarning")]

FRAME = pd.DataFrame({"arm": list("aabb"), "day": [1, 2, 1, 2], "k": [1, 2, 3, 4], "n": 10})
ROLES = {"by": "arm", "successes": "k", "trials": "n", "sort": "input"}


def counts(data, **options):
    found = pc.rates(data, **ROLES | options).to_pydict()
    return dict(
        zip(found["group"], zip(found["successes"], found["trials"], strict=True), strict=True)
    )


BY_ARM = {"a": (3, 20), "b": (7, 20)}


def test_merged_labels_are_filled_and_merged_amounts_are_not():
    FRAME.set_index(["arm", "day"]).to_excel("a.xlsx")
    assert counts("a.xlsx") == BY_ARM
    book = openpyxl.load_workbook("a.xlsx")
    book.active.merge_cells("D2:D3")
    book.save("a.xlsx")
    assert pc.rates("a.xlsx", **ROLES, details=True).rows_left_out == 1


def test_hidden_sheets_and_stray_cells():
    FRAME.to_excel("a.xlsx", index=False)
    book = openpyxl.load_workbook("a.xlsx")
    old = book.copy_worksheet(book.active)
    old.title, old.sheet_state, old["C2"] = "Old", "hidden", 5
    book.save("a.xlsx")
    assert counts("a.xlsx") == BY_ARM
    assert counts("a.xlsx", sheet="old")["a"] == (7, 20)
    for place in "Z1048576", "XFD1048576":
        book.active[place] = "x"
        book.save("a.xlsx")
        with pytest.raises(pc.InputError, match=r"spans 1,048,576 rows.*stray cell"):
            counts("a.xlsx")


def test_a_parquet_folder_is_read_as_a_dataset(here):
    for name in "run=1/t/arm=a/0.parq", "run=1/t/_temporary/arm=a/0.parq", "run=1/t/arm=b/0":
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        FRAME[FRAME.arm == name.split("arm=")[1][0]].drop(columns="arm").to_parquet(name)
    (here / "run=1/t/_SUCCESS").touch()
    assert counts("run=1/t") == BY_ARM
    for path in "run=1/t", "run=1/t/arm=b/0":
        with pytest.raises(pc.InputError, match="no column 'run'"):
            counts(path, by="run")


@pytest.mark.parametrize(
    ("file", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_format_with_a_log_is_refused_by_name(here, file, name):
    pyarrow.parquet.write_to_dataset(pa.table(FRAME), "t")
    (here / "t" / file).parent.mkdir()
    written(here / "t" / file, "{}")
    with pytest.raises(pc.InputError, match=name):
        counts("t")


def test_a_json_array_streams_and_must_be_whole(here, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 50)
    text = json.dumps(FRAME.assign(note="], é").to_dict("records"), indent=1, ensure_ascii=False)
    assert counts(written(here / "a", text)) == BY_ARM
    for cut in 2, 30:
        with pytest.raises(pc.InputError, match="cut short"):
            counts(written(here / "a", text[:-cut]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "bases"), [("\ufeff", 300), ("\n", 300), *(("", n) for n in range(4088, 4095))]
)
def test_fastq_however_it_starts(here, start, bases):
    pc.SequenceClassifier().fit(*made_up.sequences(0)).save("m")
    read = (made_up.sequences(1)[0][0] * 20)[:bases]
    written(here / "a", f"{start}@r1\n{read}\n+\n{'I' * bases}\n")
    assert [row["Feature ID"] for row in answer("predict", "m", "a")] == ["r1"]


@pytest.mark.slow
def test_an_arrow_stream_is_read_once_and_never_collected():
    class Stream:
        def __arrow_c_stream__(self, schema=None):
            def batches():
                for _ in range(200):
                    peaks.append(pa.total_allocated_bytes())
                    yield pa.record_batch({"arm": ["a"] * 20_000, "won": [1, 0] * 10_000})

            fields = pa.schema({"arm": pa.string(), "won": pa.int64()})
            return pa.RecordBatchReader.from_batches(fields, batches()).__arrow_c_stream__(schema)

    peaks = []
    assert pc.rates(Stream(), by="arm", outcome="won")["trials"].to_pylist() == [4_000_000]
    assert len(peaks) == 200
    assert max(peaks) - peaks[0] < 20e6  # the batches come to 52 MB


def test_a_duckdb_relation_serves_every_function(here):
    made_up.write("table", here / "a.csv", 0)
    relation = duckdb.sql("SELECT * FROM 'a.csv'")
    run("train", "a.csv", "-o", "m")
    assert pc.predict(pc.train(relation), relation).equals(pc.predict("m", "a.csv"))
    assert counts(duckdb.from_df(FRAME)) == BY_ARM
